// What ran where and when in one build, in bounded memory: each machine's load, and the longest actions.
#pragma once

#include "coordinator/build/observer.hpp"

#include <boost/json/object.hpp>

#include <array>
#include <map>

namespace kiln::service::page {

class Timeline {
public:
    using Time = std::chrono::microseconds;  // From the build's start

    void add(build::ActionName action, std::string_view worker, Time start, Time end);
    void mark_failed(build::ActionName action);

    boost::json::object to_json() const;

private:
    static constexpr std::size_t step_count = 256;

    struct Machine {
        std::size_t actions = 0;
        std::array<Time, step_count> busy{};
    };
    struct Span {
        Time duration;
        Time start;
        const Machine* machine;
        std::string platform;
        std::string name;
        bool has_failed = false;
    };

    void widen_steps();

    Time step_{64};
    Time end_{};
    std::map<std::string, Machine, std::less<>> machines_;
    std::vector<Span> longest_;  // A heap, with the shortest on top
};

}  // namespace kiln::service::page
