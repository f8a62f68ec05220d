#include "coordinator/execute/roster.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"

#include <algorithm>

namespace kiln::execute {
namespace {

using namespace std::chrono_literals;

void read_file(const std::string& path, std::vector<Address>& addresses, std::vector<std::string>& problems) {
    const File file = File::open(path);
    if (file.status().size > (1 << 20))
        throw Error("{}: too big to be a list of workers, at over 1 MiB", path);
    const std::string text = file.read_all();
    if (text.find('\0') != std::string::npos) throw Error("{}: not UTF-8 text; it may be UTF-16", path);
    std::size_t number = 0;
    for (std::string_view line : trimmed_lines(text)) {
        ++number;
        line = line.substr(0, line.find('#'));
        line = line.substr(0, line.find_last_not_of(" \t") + 1);
        try {
            if (!line.empty()) addresses.push_back(Address::parse(line));
        } catch (const Error& error) {
            constexpr std::size_t most_shown = 5;
            if (problems.size() < most_shown)
                problems.push_back(fmt::format("{}:{}: {}", path, number, error.what()));
        }
    }
}

// On a thread that nothing waits for, since a lookup cannot be cancelled.
auto look_up(const Address& address) {
    std::packaged_task task([address]() -> std::pair<std::vector<Address>, std::string> {
        try {
            return {address.resolved(), ""};
        } catch (const Error& error) {
            return {{}, fmt::format("worker {}: {}", address.text(), error.what())};
        }
    });
    auto answer = task.get_future();
    std::thread(std::move(task)).detach();
    return answer;
}

}  // namespace

Roster::Listing Roster::read(std::chrono::milliseconds patience) {
    Listing listing;
    std::vector<Address> addresses = listed_;
    try {
        if (file_) read_file(*file_, addresses, listing.problems);
    } catch (const Error& error) {
        listing.problems.emplace_back(error.what());
    }

    // The more names, the less often each is asked for.
    const auto lifetime = 100ms * std::ranges::count(addresses, false, &Address::is_numeric);
    const auto now = std::chrono::steady_clock::now();
    for (const Address& address : addresses) {
        Lookup& lookup = lookups_[address.text()];
        if (address.is_numeric()) lookup.found = {address};
        if (address.is_numeric() || lookup.answer.valid() || now < lookup.expires) continue;
        lookup.expires = now + lifetime;
        lookup.answer = look_up(address);
    }
    for (const Address& address : addresses) {
        Lookup& lookup = lookups_[address.text()];
        if (lookup.answer.valid() && lookup.answer.wait_until(now + patience) == std::future_status::ready) {
            auto [found, problem] = std::pair(std::exchange(lookup.answer, {}).get());
            // A name server that is down for a moment takes no worker away.
            if (!found.empty()) lookup.found = std::move(found);
            lookup.problem = std::move(problem);
        }
        if (lookup.found.empty() && lookup.problem.empty()) listing.is_complete = false;
        if (lookup.found.empty() && !lookup.problem.empty()) listing.problems.push_back(lookup.problem);
        for (const Address& found : lookup.found)
            listing.workers.emplace(found.text(), lookup.found.size() == 1 ? address.text() : found.text());
    }
    return listing;
}

}  // namespace kiln::execute
