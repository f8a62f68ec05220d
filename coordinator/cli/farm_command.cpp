// kiln farm.
#include "common/text.hpp"
#include "coordinator/cli/commands.hpp"
#include "coordinator/cli/terminal.hpp"
#include "coordinator/execute/farm_options.hpp"
#include "coordinator/execute/worker_inquiry.hpp"

#include <unistd.h>

#include <algorithm>

namespace kiln::cli {
namespace {

using namespace std::chrono_literals;

// Over what is there, so that it does not flicker. Long lines are cut.
void draw(const std::string& text) {
    const TerminalSize size = terminal_size(STDOUT_FILENO);
    const std::vector<std::string_view> lines = split(text, '\n');
    const std::size_t shown = std::min(lines.size(), size.rows) - 1;
    std::string screen = "\x1b[H";
    for (std::size_t i = 0; i < shown; ++i)
        screen += fmt::format("{:.{}}\x1b[K\n", lines[i], size.columns - 1);
    if (shown + 1 < lines.size())
        screen += fmt::format("({} more; --once prints all)", lines.size() - 1 - shown);
    fmt::print("{}\x1b[J", screen);
    std::fflush(stdout);
}

}  // namespace

int farm_command(const Options& options) {
    const auto warn = [](const std::string& message) {
        fmt::print(stderr, "kiln: warning: {}\n", printable(message));
    };
    std::optional<execute::FarmOptions> farm = execute::farm_options(options.settled_preferences(), warn);
    if (!farm)
        throw UsageError(
            "there is no farm to show: give --worker or --worker-file, or set them under [farm]");
    const bool is_live = !options.is_once && !options.is_json && is_terminal(STDOUT_FILENO);
    std::map<std::string, execute::WorkerInquiry> inquiries;
    for (;;) {
        const execute::Roster::Listing listing = farm->roster.read(is_live ? 100ms : 60s);
        std::erase_if(inquiries, [&](const auto& entry) { return !listing.workers.contains(entry.first); });
        for (const auto& [address, name] : listing.workers)
            inquiries.try_emplace(address, name).first->second.ask(address, farm->introduction.key);
        const auto asked = std::chrono::steady_clock::now();
        std::vector<execute::WorkerReport> reports;
        reports.reserve(inquiries.size());
        for (auto& [address, inquiry] : inquiries)
            reports.push_back(inquiry.report(asked + (is_live ? 800ms : 10s)));

        std::string text = options.is_json ? format_farm_json(reports) : format_farm_tables(reports);
        if (!is_live) {
            std::ranges::for_each(listing.problems, warn);
            fmt::print("{}", text);
            const bool do_all_answer = std::ranges::all_of(
                reports, [](const execute::WorkerReport& report) { return report.status.has_value(); });
            return do_all_answer && listing.problems.empty() ? 0 : 1;
        }
        for (const std::string& problem : listing.problems) text += printable(problem) + '\n';
        draw(text);
        std::this_thread::sleep_until(asked + 1s);
    }
}

}  // namespace kiln::cli
