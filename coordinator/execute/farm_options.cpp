#include "coordinator/execute/farm_options.hpp"

#include "common/environment.hpp"
#include "common/machine.hpp"
#include "common/name.hpp"

#include <algorithm>

namespace kiln::execute {

std::optional<FarmOptions> farm_options(const project::Preferences& preferences, const Warn& warn) {
    std::vector<Address> listed;
    if (preferences.workers)
        std::ranges::transform(*preferences.workers, std::back_inserter(listed), Address::parse);
    FarmOptions farm{Roster(std::move(listed), preferences.worker_file)};
    if (farm.roster.is_empty()) return std::nullopt;
    if (!preferences.key_file)
        throw UsageError("workers need --key, or `key` under [farm], with the client.key from `kiln keygen`");
    farm.introduction.key = ClientKey::load(*preferences.key_file);
    if (const std::optional<std::string> exposure = exposure_of(*preferences.key_file)) warn(*exposure);
    farm.introduction.cpu_level = preferences.cpu_level.value_or(highest_cpu_level);
    // A file is how workers are announced that a cluster manager has yet to start.
    farm.patience =
        std::chrono::seconds(preferences.seconds_to_wait.value_or(preferences.worker_file ? 60 : 0));

    wire::HelloT& hello = farm.introduction.hello;
    hello.version = wire::protocol_version;
    hello.priority =
        preferences.priority == "nightly" ? wire::Priority::nightly : wire::Priority::interactive;
    hello.user = fmt::format("{}@{}", user_variable("USER").value_or(user_name()), host_name());
    return farm;
}

SlotOptions slot_options(const project::Preferences& preferences, const project::Preferences& of_command,
                         const std::string& root, const std::string& scratch, const Warn& warn) {
    SlotOptions slots{{preferences.local_slots.value_or(core_count()), scratch},
                      preferences.labels.value_or(std::vector<std::string>())};
    try {
        slots.farm = farm_options(preferences, warn);
    } catch (const UsageError& error) {
        // A project may name a farm that not everyone who builds it has a key to.
        if (of_command.workers || of_command.worker_file || of_command.key_file || slots.local.slots == 0)
            throw;
        warn(fmt::format("going on without the farm: {}", error.what()));
    }
    if (slots.farm) slots.farm->introduction.hello.project = leaf_of(root);
    if (!slots.farm && slots.local.slots == 0)
        throw UsageError("-j 0 runs every action on workers, so it needs --worker");
    return slots;
}

}  // namespace kiln::execute
