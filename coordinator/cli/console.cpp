#include "coordinator/cli/console.hpp"

#include "common/environment.hpp"
#include "common/text.hpp"
#include "coordinator/cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace kiln::cli {
namespace {

using build::Verdict;

constexpr std::string_view erase_line = "\r\x1b[K";
constexpr auto draw_interval = std::chrono::milliseconds(80);

std::string indented(std::string_view text) {
    std::string result;
    for (const std::string_view line : split(text, '\n')) result += fmt::format("    {}\n", printable(line));
    return result;
}

}  // namespace

Console::Console(bool is_quiet)
    : is_quiet_(is_quiet),
      is_terminal_(!is_quiet && is_terminal(STDERR_FILENO)),
      has_colour_(is_terminal_ && user_variable("NO_COLOR").value_or("").empty()),
      painter_([this](const std::stop_token& stop) {
          std::unique_lock lock(mutex_);
          while (stirred_.wait(lock, stop, [&] { return has_actions_; }) &&
                 !stirred_.wait_for(lock, stop, draw_interval, [&] { return stop.stop_requested(); }))
              draw();
          is_finished_ = true;
          draw();
      }) {}

Console::~Console() = default;

void Console::note(const std::string& message) {
    say("kiln: " + printable(message));
}

void Console::warn(const std::string& message) {
    say(fmt::format("kiln: {} {}", paint(Colour::yellow, "warning:"), printable(message)));
}

void Console::queued(build::ActionName action, std::chrono::microseconds last_duration) {
    const std::scoped_lock lock(mutex_);
    progress_.queued(action, last_duration);
    stir();
}

void Console::started(build::ActionName action, std::string_view worker) {
    if (!is_terminal_) return;
    const std::scoped_lock lock(mutex_);
    progress_.started(action, worker, Progress::Clock::now());
}

void Console::stopped(build::ActionName action) {
    if (!is_terminal_) return;
    const std::scoped_lock lock(mutex_);
    progress_.stopped(action);
}

void Console::ended(const build::ActionEnd& end) {
    const bool has_failed = end.verdict == Verdict::failed;
    const bool is_shown = has_failed || ((end.verdict == Verdict::ran || end.verdict == Verdict::cached) &&
                                         !is_quiet_ && (!is_terminal_ || !end.log.empty()));
    std::string heading;
    std::string log;
    if (is_shown) {
        heading =
            (has_failed ? paint(Colour::red, "FAILED ") : "") + label(end.action.platform, end.action.name);
        if (end.verdict == Verdict::cached) heading += paint(Colour::faint, "  reused");
        if (end.verdict == Verdict::ran) {
            heading += paint(Colour::faint, fmt::format("  {}{}{}", format_duration(end.duration),
                                                        end.worker.empty() ? "" : " on ", end.worker));
        }
        for (const wire::LogLineT& line : end.log) {
            const std::string text = indented(build::format_log_line(line, true));
            log += line.level == wire::Level::note
                       ? text
                       : paint(line.level == wire::Level::error ? Colour::red : Colour::yellow, text);
        }
    }
    const std::scoped_lock lock(mutex_);
    progress_.ended(end);
    stir();
    // One cause, such as a missing worker, can fail thousands of actions alike.
    if (!is_shown || (has_failed && !shown_errors_.insert(log).second)) return;
    unwritten_ += fmt::format("{} {}\n{}", progress_.fraction(), heading, log);
}

void Console::finish(const build::Summary& summary, bool quiet_if_ok) {
    std::string text = summary.ok() ? "" : "\n";
    std::map<std::string_view, std::size_t> repeats;
    for (const build::Summary::Problem& problem : summary.problems) ++repeats[problem.message];
    std::map<std::string_view, std::size_t> shown;
    for (const build::Summary::Problem& problem : summary.problems) {
        constexpr std::size_t max_alike = 5;
        const std::size_t position = ++shown[problem.message];
        if (position <= max_alike) text += describe(problem);
        if (position == max_alike && repeats[problem.message] > max_alike) {
            text += fmt::format("    ... and {} more for the same reason\n",
                                repeats[problem.message] - max_alike);
        }
    }

    const build::Summary::Counts& counts = summary.actions;
    std::vector<std::string> parts;
    const auto add = [&](std::size_t count, std::string_view what) {
        if (count > 0) parts.push_back(fmt::format("{} {}", count, what));
    };
    add(counts.failed, "failed");
    add(counts.skipped, "skipped");
    add(counts.ran, counts.remote > 0 ? fmt::format("ran ({} on workers)", counts.remote) : "ran");
    add(counts.cached, "reused");
    add(counts.up_to_date, "up to date");
    add(summary.removed, summary.removed == 1 ? "stale output removed" : "stale outputs removed");
    const bool did_nothing = counts.ran + counts.cached + summary.removed == 0;
    const std::string verdict = !summary.ok() ? paint(Colour::red, "build failed")
                                              : paint(Colour::green, did_nothing ? "nothing to do" : "built");
    const auto elapsed = std::chrono::floor<std::chrono::microseconds>(Progress::Clock::now() - start_);
    if (!(quiet_if_ok && summary.ok())) {
        text += fmt::format("kiln: {}{}{} ({})\n", verdict, parts.empty() ? "" : ": ", fmt::join(parts, ", "),
                            format_duration(elapsed));
    }

    const std::scoped_lock lock(mutex_);
    unwritten_ += text;
    is_finished_ = true;
    draw();
}

void Console::finish_early(const std::string& reason) {
    const std::scoped_lock lock(mutex_);
    unwritten_ += fmt::format("kiln: {}; finished work is kept\n", reason);
    is_finished_ = true;
    draw();
}

std::string Console::paint(Colour colour, std::string_view text) const {
    return has_colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string(text);
}

std::string Console::label(std::string_view platform, std::string_view name) const {
    return printable(shows_platforms_ ? fmt::format("{} ({})", name, platform) : name);
}

std::string Console::describe(const build::Summary::Problem& problem) const {
    std::string text = paint(Colour::red, "FAILED ") + label(problem.platform, problem.name) + '\n' +
                       indented(problem.message);
    if (!problem.chain.empty())
        text +=
            paint(Colour::faint, indented(fmt::format("pulled in by {}", fmt::join(problem.chain, " <- "))));
    return text;
}

void Console::say(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    unwritten_ += line + '\n';
    draw();
}

// The painter sleeps until there is an action to show. Needs the mutex.
void Console::stir() {
    if (!std::exchange(has_actions_, true)) stirred_.notify_one();
}

// Needs the mutex.
void Console::draw() {
    std::string text = (has_status_line_ ? std::string(erase_line) : "") + std::exchange(unwritten_, {});
    has_status_line_ = is_terminal_ && !is_finished_ && !progress_.is_idle();
    if (has_status_line_)
        text += progress_.status_line(terminal_size(STDERR_FILENO).columns - 1, Progress::Clock::now());
    std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace kiln::cli
