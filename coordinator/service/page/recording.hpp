// What is known of one build, as it goes and afterwards, in bounded memory. For any thread.
#pragma once

#include "coordinator/service/page/timeline.hpp"
#include "coordinator/service/service.hpp"

#include <unordered_map>
#include <unordered_set>

namespace kiln::service::page {

class Recording {
public:
    Recording(std::uint64_t number, const BuildOrder& order);

    // As a Witness is told.
    void began();
    void say(std::string_view level, std::string_view message);
    void queued(build::ActionName action);
    void started(build::ActionName action, std::string_view worker);
    void stopped(build::ActionName action);
    void ended(const build::ActionEnd& end);
    void finished(const BuildEnd& end);

    // The three parts that docs/page.md describes.
    boost::json::object summary() const;
    boost::json::object details() const;
    boost::json::object timeline() const;

    const std::uint64_t id;

private:
    using Clock = std::chrono::steady_clock;

    struct Run {
        std::string platform;
        std::string name;
        std::string worker;
        Timeline::Time start;
    };
    struct Place {
        std::string file;
        std::uint32_t line = 0;
    };

    Timeline::Time elapsed() const;
    void note_failure(const build::ActionEnd& end);

    mutable std::mutex mutex_;
    boost::json::object order_;
    const char* state_ = "waiting";
    std::chrono::system_clock::time_point date_ = std::chrono::system_clock::now();
    Clock::time_point start_ = Clock::now();
    std::optional<Timeline::Time> duration_;

    // These three are by a hash of the platform and the name.
    std::unordered_set<std::uint64_t> pending_;
    std::unordered_map<std::uint64_t, Run> running_;
    std::unordered_map<std::uint64_t, Place> places_;  // Of failures

    build::Summary::Counts counts_;
    std::size_t problem_count_ = 0;
    std::vector<build::Summary::Problem> problems_;
    std::size_t warning_count_ = 0;
    boost::json::array messages_;
    std::string error_;
    Timeline timeline_;
};

}  // namespace kiln::service::page
