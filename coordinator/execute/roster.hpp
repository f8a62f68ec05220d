// Who is in the farm just now: a list and a file of HOST:PORT, where a name stands for all its addresses.
#pragma once

#include "common/transport/address.hpp"

#include <chrono>
#include <future>
#include <map>
#include <optional>

namespace kiln::execute {

class Roster {
public:
    struct Listing {
        std::map<std::string, std::string> workers;  // What to call each, by numeric address
        std::vector<std::string> problems;
        bool is_complete = true;  // Every name has had an answer
    };

    Roster(std::vector<Address> listed, std::optional<std::string> file)
        : listed_(std::move(listed)), file_(std::move(file)) {}

    bool is_empty() const { return listed_.empty() && !file_; }
    // An answer that takes a name server longer than this is in a later listing.
    Listing read(std::chrono::milliseconds patience);

private:
    struct Lookup {
        std::vector<Address> found;
        std::string problem;
        std::chrono::steady_clock::time_point expires;
        std::shared_future<std::pair<std::vector<Address>, std::string>> answer;
    };

    std::vector<Address> listed_;
    std::optional<std::string> file_;
    std::map<std::string, Lookup> lookups_;
};

}  // namespace kiln::execute
