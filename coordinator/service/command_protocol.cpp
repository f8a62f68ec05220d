#include "coordinator/service/command_protocol.hpp"

#include "common/environment.hpp"
#include "common/text.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace kiln::service {
namespace {

// Those that Kiln reads, but for the ones that only style a terminal.
bool is_heeded(std::string_view variable) {
    const std::string name = fold_case(variable.substr(0, variable.find('=')));
    constexpr std::array exact = {
        "home", "user", "netrc", "ld_library_path", "xdg_cache_home", "xdg_config_home", "curl_ca_bundle"};
    constexpr std::array prefixes = {"aws_", "kiln_cache_", "ssl_cert_"};
    return std::ranges::count(exact, name) > 0 || name.ends_with("_proxy") ||
           std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

auto counts_of(auto& summary) {
    auto& counts = summary.actions;
    return std::array{&counts.ran,    &counts.remote,  &counts.cached,  &counts.up_to_date,
                      &counts.failed, &counts.skipped, &summary.removed};
}

std::optional<std::string> unless_empty(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

std::string describe_setting(const build::Layout::Folders& folders) {
    // Threads share the mask, so this is for before any of them makes a file.
    const mode_t mask = umask(0);
    umask(mask);
    const std::optional<FileStatus> program = status_of("/proc/self/exe");
    Hasher hasher;
    hasher.field(folders.root).field(folders.out).field(folders.state_root).field(mask);
    hasher.field(static_cast<std::uint64_t>(program ? program->blob_stamp : Stamp::untrusted));
    hasher.field(read_link("/proc/self/ns/mnt").value_or(""))
        .field(read_link("/proc/self/ns/user").value_or(""));
    std::vector<std::string_view> variables;
    for (char** entry = user_environment(); *entry != nullptr; ++entry) {
        if (is_heeded(*entry)) variables.emplace_back(*entry);
    }
    std::ranges::sort(variables);
    for (const std::string_view variable : variables) hasher.field(variable);
    return hasher.finish().hex();
}

said::PreferencesT to_said(const project::Preferences& preferences) {
    said::PreferencesT result;
    result.has_workers = preferences.workers.has_value();
    result.workers = preferences.workers.value_or(std::vector<std::string>());
    result.worker_file = preferences.worker_file ? build::real_path(*preferences.worker_file) : "";
    result.key_file = preferences.key_file ? build::real_path(*preferences.key_file) : "";
    result.priority = preferences.priority.value_or("");
    if (preferences.seconds_to_wait) result.seconds_to_wait = {*preferences.seconds_to_wait};
    if (preferences.local_slots) result.local_slots = {*preferences.local_slots};
    result.has_no_cache = preferences.uses_cache == false;
    result.has_shared_cache = preferences.shared_cache.has_value();
    result.shared_cache = preferences.shared_cache.value_or("");
    result.writes_shared_cache = preferences.writes_shared_cache == true;
    return result;
}

project::Preferences from_said(const said::PreferencesT& preferences) {
    project::Preferences result;
    if (preferences.has_workers) result.workers = preferences.workers;
    result.worker_file = unless_empty(preferences.worker_file);
    result.key_file = unless_empty(preferences.key_file);
    result.priority = unless_empty(preferences.priority);
    for (const unsigned seconds : preferences.seconds_to_wait) result.seconds_to_wait = seconds;
    for (const unsigned slots : preferences.local_slots) result.local_slots = slots;
    if (preferences.has_no_cache) result.uses_cache = false;
    if (preferences.has_shared_cache) result.shared_cache = preferences.shared_cache;
    if (preferences.writes_shared_cache) result.writes_shared_cache = true;
    return result;
}

said::EventT to_said(const BuildEnd& end) {
    said::EventT event;
    event.what = end.was_declined ? said::What::declined : said::What::finished;
    for (const std::size_t* count : counts_of(end.summary)) event.counts.push_back(*count);
    for (const auto& [name, platform, message, chain] : end.summary.problems)
        event.problems.push_back({{}, name, platform, message, chain});
    event.has_output = static_cast<bool>(end.output);
    try {
        if (end.error) std::rethrow_exception(end.error);
    } catch (const Stopping&) {
        event.what = said::What::declined;
    } catch (const std::exception& error) {
        event.error = error.what();
        event.is_usage_error = dynamic_cast<const UsageError*>(&error) != nullptr;
    }
    return event;
}

BuildEnd from_said(const said::EventT& event) {
    BuildEnd end;
    for (std::size_t position = 0; std::size_t* count : counts_of(end.summary))
        *count = event.counts.at(position++);
    for (const said::ProblemT& problem : event.problems)
        end.summary.problems.push_back({problem.name, problem.platform, problem.message, problem.chain});
    if (!event.error.empty()) {
        end.error = event.is_usage_error ? std::make_exception_ptr(UsageError("{}", event.error))
                                         : std::make_exception_ptr(Error("{}", event.error));
    }
    return end;
}

}  // namespace kiln::service
