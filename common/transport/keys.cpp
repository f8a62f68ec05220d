#include "common/transport/keys.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"
#include "common/text.hpp"

#include <toml++/toml.h>
#include <unistd.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace kiln {
namespace {

constexpr std::size_t key_size = 40;
using KeyText = std::array<char, key_size + 1>;

toml::table parse(const std::string& path, std::string_view role) {
    toml::table table;
    try {
        const File file = File::open(path);
        if (file.status().size > (1 << 20)) throw Error("{}: too big to be a key file", path);
        table = toml::parse(file.read_all());
    } catch (const toml::parse_error& error) {
        // The parser's own message could quote the secret.
        throw UsageError("{}:{}: not a key file from `kiln keygen`", path, error.source().begin.line);
    } catch (const Error& error) {
        throw UsageError("{}", error.what());
    }
    if (table["role"] != role)
        throw UsageError("{0}: not a {1} key; use the {1}.key that `kiln keygen` wrote", path, role);
    return table;
}

std::string checked_key(std::string text, const std::string& path) {
    std::array<std::uint8_t, 32> bytes{};
    if (text.size() != key_size || zmq_z85_decode(bytes.data(), text.c_str()) == nullptr)
        throw UsageError("{}: not a key file from `kiln keygen`, or a damaged one", path);
    return text;
}

bool is_client_name(std::string_view name) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("-_.@").find(static_cast<char>(letter)) != std::string_view::npos;
    };
    return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, is_plain);
}

std::string new_secret() {
    KeyText unused{}, secret{};
    if (zmq_curve_keypair(unused.data(), secret.data()) != 0) throw Error("ZeroMQ lacks CURVE support");
    return secret.data();
}

File write_private(const std::string& path, std::string_view role, const std::string& secret,
                   std::string_view rest) {
    if (status_of(path.c_str()))
        throw Error("{}: already exists; keys are never replaced, so delete it if it is revoked", path);
    File file = File::create(path, 0600);
    file.write(fmt::format("# A Kiln {0} key. Keep it private.\nrole = '{0}'\nsecret = '{1}'\n{2}", role,
                           secret, rest));
    file.sync();
    return file;
}

File write_worker_key(const std::string& path, const WorkerKey& key) {
    std::string clients = "\n[clients]\n";
    for (const auto& [public_key, name] : key.clients)
        clients += fmt::format("'{}' = '{}'\n", name, public_key);
    return write_private(path, "worker", key.secret, clients);
}

void write_client_key(const std::string& folder, const std::string& name, WorkerKey& worker) {
    const std::string secret = new_secret();
    write_private(join_path(folder, name + ".key"), "client", secret,
                  fmt::format("worker = '{}'\n", public_key_of(worker.secret)));
    worker.clients.emplace(public_key_of(secret), name);
}

// By rename, since workers may be reading it; and for whoever could read the old one.
void change_worker_key(const std::string& folder, const std::function<void(WorkerKey&)>& change) {
    const std::string path = join_path(folder, "worker.key");
    struct stat old{};
    if (stat(path.c_str(), &old) != 0) throw_system_error(path, "read");
    const File lock = File::open(folder);
    lock.lock();
    WorkerKey key = WorkerKey::load(path);
    change(key);
    remove_file(path + ".new");
    const File file = write_worker_key(path + ".new", key);
    if (fchown(file.descriptor(), old.st_uid, old.st_gid) == 0) fchmod(file.descriptor(), old.st_mode & 0660);
    if (rename(file.path().c_str(), path.c_str()) != 0) throw_system_error(path, "replace");
}

}  // namespace

WorkerKey WorkerKey::load(const std::string& path) {
    const toml::table table = parse(path, "worker");
    WorkerKey key{checked_key(table["secret"].value_or(""), path)};
    const toml::table* clients = table["clients"].as_table();
    if (clients == nullptr) throw UsageError("{}: it has no [clients], so it is damaged", path);
    for (const auto& [name, client] : *clients) {
        if (!is_client_name(name)) throw UsageError("{}: '{}' cannot be a client's name", path, name.str());
        key.clients.emplace(checked_key(client.value_or(""), path), name);
    }
    return key;
}

ClientKey ClientKey::load(const std::string& path) {
    const toml::table table = parse(path, "client");
    return {checked_key(table["secret"].value_or(""), path), checked_key(table["worker"].value_or(""), path)};
}

std::string public_key_of(const std::string& secret) {
    KeyText key{};
    if (zmq_curve_public(key.data(), secret.c_str()) != 0) throw Error("ZeroMQ lacks CURVE support");
    return key.data();
}

std::optional<std::string> exposure_of(const std::string& key_path) {
    struct stat raw{};
    if (stat(key_path.c_str(), &raw) != 0 || !S_ISREG(raw.st_mode) ||
        (raw.st_mode & (S_IROTH | S_IWOTH)) == 0)
        return std::nullopt;
    return fmt::format("{}: other users may read or change this key; `chmod 600` makes it private", key_path);
}

void generate_keys(const std::string& folder) {
    const std::string path = join_path(folder, "worker.key");
    if (status_of(path.c_str())) throw Error("{}: already exists; keys are never replaced", path);
    make_folders(folder);
    WorkerKey key{new_secret()};
    write_client_key(folder, "client", key);
    write_worker_key(path, key);
}

void add_client_key(const std::string& folder, const std::string& name) {
    if (name == "worker") throw UsageError("worker.key already exists; give the client another name");
    if (!is_client_name(name))
        throw UsageError("'{}' cannot be a key's name: use up to 64 letters, digits, '-', '_', '.' and '@'",
                         name);
    change_worker_key(folder, [&](WorkerKey& key) {
        if (std::ranges::count(std::views::values(key.clients), name) > 0)
            throw Error("{}: it has a client '{}' already; revoke that first",
                        join_path(folder, "worker.key"), name);
        write_client_key(folder, name, key);
    });
}

void revoke_client_key(const std::string& folder, const std::string& name) {
    change_worker_key(folder, [&](WorkerKey& key) {
        if (std::erase_if(key.clients, [&](const auto& client) { return client.second == name; }) > 0) return;
        const auto names = std::views::values(key.clients);
        throw Error("{}: it has no client '{}'{}", join_path(folder, "worker.key"), name,
                    suggest(name, {names.begin(), names.end()}));
    });
}

}  // namespace kiln
