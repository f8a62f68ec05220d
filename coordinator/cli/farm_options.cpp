#include "coordinator/cli/farm_options.hpp"

#include "common/environment.hpp"
#include "common/machine.hpp"

#include <algorithm>

namespace kiln::cli {

std::optional<execute::FarmOptions> farm_options(const project::Preferences& preferences,
                                                 const execute::Warn& warn) {
    std::vector<Address> listed;
    if (preferences.workers)
        std::ranges::transform(*preferences.workers, std::back_inserter(listed), Address::parse);
    execute::FarmOptions farm{execute::Roster(std::move(listed), preferences.worker_file)};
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

}  // namespace kiln::cli
