// Who is in the farm just now: a list and a file of HOST:PORT, where a name stands for all its addresses.
#pragma once

#include "common/transport/address.hpp"

#include <chrono>
#include <map>
#include <optional>

namespace kiln::execute {

class Roster {
public:
    struct Listing {
        std::map<std::string, std::string> workers;  // What to call each, by numeric address
        std::vector<std::string> problems;
    };

    Roster(std::vector<Address> listed, std::optional<std::string> file)
        : listed_(std::move(listed)), file_(std::move(file)) {}

    bool is_empty() const { return listed_.empty() && !file_; }
    // May wait for a name server.
    Listing read();

private:
    struct Lookup {
        std::vector<Address> found;
        std::string problem;
        std::chrono::steady_clock::time_point expires;
    };

    std::vector<Address> listed_;
    std::optional<std::string> file_;
    std::map<std::string, Lookup> lookups_;
};

}  // namespace kiln::execute
