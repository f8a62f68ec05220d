// Shows a build on standard error: a live status line on a terminal, plain lines elsewhere.
#pragma once

#include "coordinator/build/observer.hpp"
#include "coordinator/build/summary.hpp"
#include "coordinator/cli/progress.hpp"

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

namespace kiln::cli {

class Console final : public build::Observer {
public:
    // A quiet one shows only notes, warnings and failures.
    explicit Console(bool is_quiet = false);
    ~Console() override;

    // Worth it when a project has more than one.
    void show_platforms(bool shown) { shows_platforms_ = shown; }

    void note(const std::string& message) override;
    void warn(const std::string& message) override;
    void queued(build::ActionName action, std::chrono::microseconds last_duration) override;
    void started(build::ActionName action, std::string_view worker) override;
    void stopped(build::ActionName action) override;
    void ended(const build::ActionEnd& end) override;

    // The failures again, and then the counts. The status line does not come back afterwards.
    void finish(const build::Summary& summary, bool quiet_if_ok);
    void finish_early(const std::string& reason);

private:
    enum class Colour { red = 31, green = 32, yellow = 33, faint = 2 };

    std::string paint(Colour colour, std::string_view text) const;
    std::string label(std::string_view platform, std::string_view name) const;
    std::string describe(const build::Summary::Problem& problem) const;
    void say(const std::string& line);
    void stir();
    void draw();

    const Progress::Clock::time_point start_ = Progress::Clock::now();
    const bool is_quiet_;
    const bool is_terminal_;
    const bool has_colour_;
    bool shows_platforms_ = false;

    std::mutex mutex_;
    Progress progress_;
    std::string unwritten_;  // Whole lines, written together a few times a second
    std::set<std::string> shown_errors_;
    bool has_status_line_ = false;
    bool is_finished_ = false;
    bool has_actions_ = false;
    std::condition_variable_any stirred_;
    std::jthread painter_;
};

}  // namespace kiln::cli
