// Where assets come from, and the inbox through which they reach the engine's thread.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::runtime {

// One version of an asset's bytes.
struct Blob {
    std::shared_ptr<const void> owner;  // Null if there are none
    std::string_view bytes;
    std::string digest;  // Empty if the source has none

    explicit operator bool() const { return owner != nullptr; }
    // Returns the memory to fill.
    char* allocate(std::size_t size);
};

struct Request {
    std::uint64_t id = 0;
    std::string name;
    std::string held;  // The digest of bytes that need not come again
    std::stop_token cancelled;
};

// A request's outcome. Bytes or references that it lacks stay as they were.
struct Arrival {
    Blob blob;
    std::optional<std::vector<std::string>> references;
    std::string problem;
};

// For any thread.
class Inbox {
public:
    struct Mail {
        std::map<std::uint64_t, Arrival> arrivals;  // By request
        std::vector<std::function<void()>> notices;

        bool empty() const { return arrivals.empty() && notices.empty(); }
    };

    // Merges with an earlier one, so that an engine that does not poll piles nothing up.
    void post(std::uint64_t request, Arrival arrival);
    void post(std::function<void()> notice);
    Mail take(std::chrono::milliseconds patience);

private:
    std::mutex mutex_;
    std::condition_variable posted_;
    Mail mail_;
};

// Called on the engine's thread.
class Source {
public:
    virtual ~Source() = default;

    virtual bool has(const std::string& name) const = 0;
    // Posts the outcome, at once or later.
    virtual void fetch(const Request& request) = 0;
    // Whether it posts again whenever the outcome changes.
    virtual bool follows_changes() const { return false; }
    // Such as "lang=fr".
    virtual std::vector<std::string> bindings() const { return {}; }
};

// Empty if the text can be an asset's name, which never leads out of a folder.
std::string fault_in_name(const std::string& text);

}  // namespace kiln::runtime
