#include "coordinator/project/preferences.hpp"

#include "common/environment.hpp"
#include "common/machine.hpp"
#include "common/name.hpp"
#include "common/stamp.hpp"
#include "common/text.hpp"
#include "common/transport/address.hpp"
#include "coordinator/project/preferences_reader.hpp"

#include <algorithm>
#include <filesystem>

namespace kiln::project {
namespace {

namespace fs = std::filesystem;

// As the XDG Base Directory Specification says, a relative path counts as none.
std::optional<std::string> users_folder(std::string_view variable, std::string_view below_home) {
    const std::string chosen = user_variable(variable).value_or("");
    if (chosen.starts_with('/')) return join_path(chosen, "kiln");
    const std::string home = user_variable("HOME").value_or("");
    if (!home.starts_with('/')) return std::nullopt;
    return fmt::format("{}/{}/kiln", home, below_home);
}

class Reader {
public:
    explicit Reader(const std::string& folder) : folder_(folder) {}

    Preferences read(const Fields& file) {
        const Fields farm = file.table("farm");
        farm.allow_only({"workers", "worker_file", "key", "jobs", "priority", "wait", "cpu_level", "labels"},
                        "[farm]");
        if (farm.find("workers") != nullptr) {
            std::vector<std::string>& workers = read_.workers.emplace();
            for (const toml::node* worker : farm.texts("workers"))
                workers.push_back(checked(*worker, [&] { return Address::parse(text_of(worker)).text(); }));
        }
        read_.key_file = path(farm, "key");
        read_.worker_file = path(farm, "worker_file");
        read_.local_slots = number(farm, "jobs", 0, 4096);
        read_.seconds_to_wait = number(farm, "wait", 0, 86400);
        read_.cpu_level = number(farm, "cpu_level", 1, highest_cpu_level);
        read_.priority = text(farm, "priority");
        if (read_.priority && read_.priority != "interactive" && read_.priority != "nightly")
            reject(*farm.find("priority"), R"('priority' must be "interactive" or "nightly")");
        if (farm.find("labels") != nullptr)
            std::ranges::transform(farm.texts("labels"), std::back_inserter(read_.labels.emplace()), text_of);
        read_cache(file.table("cache"));
        return std::move(read_);
    }

private:
    void read_cache(const Fields& cache) {
        cache.allow_only({"local", "size", "shared", "write", "certificates", "endpoint", "region"},
                         "[cache]");
        read_.local_cache = path(cache, "local");
        if (const toml::node* size = cache.find("size")) {
            const std::string text =
                size->is_integer() ? std::to_string(size->as_integer()->get()) : text_of(cache.text("size"));
            read_.local_cache_size = checked(*size, [&] { return parse_size(text); });
        }
        const std::optional<std::string> shared = text(cache, "shared");
        read_.shared_cache = shared && (shared->empty() || is_url(*shared)) ? shared : path(cache, "shared");
        read_.writes_shared_cache = cache.flag("write");
        read_.certificates = path(cache, "certificates");
        read_.s3_endpoint = text(cache, "endpoint");
        read_.s3_region = text(cache, "region");
    }

    template <class Parse>
    static std::invoke_result_t<Parse> checked(const toml::node& node, const Parse& parse) {
        try {
            return parse();
        } catch (const Error& error) {
            reject(node, "{}", error.what());
        }
    }

    static std::optional<unsigned> number(const Fields& fields, std::string_view key, unsigned least,
                                          unsigned most) {
        const toml::node* node = fields.find(key);
        if (node == nullptr) return std::nullopt;
        const std::int64_t value = node->value_exact<std::int64_t>().value_or(-1);
        if (value < least || value > most)
            reject(*node, "'{}' must be a whole number from {} to {}", key, least, most);
        return static_cast<unsigned>(value);
    }

    static std::optional<std::string> text(const Fields& fields, std::string_view key) {
        const toml::node* node = fields.text(key);
        return node != nullptr ? std::optional(text_of(node)) : std::nullopt;
    }

    std::optional<std::string> path(const Fields& fields, std::string_view key) const {
        const toml::node* node = fields.text(key);
        if (node == nullptr) return std::nullopt;
        std::string written = text_of(node);
        if (written.empty()) reject(*node, "'{}' cannot be empty", key);
        if (written.starts_with("~/")) written.replace(0, 1, user_variable("HOME").value_or(""));
        return (fs::path(folder_) / written).lexically_normal();
    }

    const std::string& folder_;
    Preferences read_;
};

}  // namespace

void Preferences::override_with(const Preferences& other) {
    const auto take = [&](auto... members) {
        ((this->*members = other.*members ? other.*members : this->*members), ...);
    };
    // Leave to write to one cache is not leave to write to another.
    if (other.shared_cache && shared_cache && other.shared_cache != shared_cache) writes_shared_cache.reset();
    // The two are one list.
    if (other.workers || other.worker_file)
        std::tie(workers, worker_file) = std::tie(other.workers, other.worker_file);
    take(&Preferences::key_file, &Preferences::priority, &Preferences::seconds_to_wait,
         &Preferences::cpu_level, &Preferences::labels, &Preferences::local_slots, &Preferences::uses_cache,
         &Preferences::local_cache, &Preferences::local_cache_size, &Preferences::shared_cache,
         &Preferences::writes_shared_cache, &Preferences::certificates, &Preferences::s3_endpoint,
         &Preferences::s3_region);
}

bool is_url(std::string_view location) {
    const std::size_t end_of_scheme = location.find("://");
    return end_of_scheme != std::string_view::npos && end_of_scheme < location.find('/');
}

Preferences read_preferences(const Fields& file, const std::string& folder) {
    return Reader(folder).read(file);
}

Preferences settle_preferences(const Preferences& of_project, const Preferences& of_command) {
    Preferences settled{.local_cache = users_folder("XDG_CACHE_HOME", ".cache"),
                        .local_cache_size = std::uint64_t{20} << 30};
    settled.override_with(of_project);
    const std::optional<std::string> folder = users_folder("XDG_CONFIG_HOME", ".config");
    if (const std::string path = folder.value_or("") + "/config.toml"; folder && status_of(path.c_str())) {
        const toml::table table = parse_file(path, path);
        const Fields file(table, path);
        file.allow_only({"farm", "cache"}, "a user's settings");
        settled.override_with(read_preferences(file, *folder));
    }
    // A farm's `jobs = 0` goes with its workers.
    if (of_command.workers && of_command.workers->empty() && settled.local_slots == 0U)
        settled.local_slots.reset();
    settled.override_with(of_command);

    const std::string shared = settled.shared_cache.value_or("");
    if (!is_url(shared) && shared.find('@', shared.find(':')) != std::string::npos)
        throw UsageError(
            "the shared cache looks like a URL with a password, but does not start with https:// or the "
            "like");
    if (shared.empty() && of_command.writes_shared_cache && settled.uses_cache != false)
        throw UsageError("--cache-write needs a shared cache: --cache, or `shared` under [cache]");
    return settled;
}

}  // namespace kiln::project
