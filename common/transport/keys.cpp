#include "common/transport/keys.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"

#include <toml++/toml.h>
#include <zmq.h>

#include <algorithm>
#include <array>

namespace kiln {
namespace {

constexpr std::size_t key_size = 40;
using KeyText = std::array<char, key_size + 1>;

std::string_view name_of(Keys::Role role) {
    return role == Keys::Role::worker ? "worker" : "client";
}

bool is_key(const std::string& text) {
    std::array<std::uint8_t, 32> bytes{};
    return text.size() == key_size && zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

toml::table parse(const std::string& path) {
    try {
        const File file = File::open(path);
        if (file.status().size > (1 << 20)) throw Error("{}: too big to be a key file", path);
        return toml::parse(file.read_all());
    } catch (const toml::parse_error& error) {
        // The parser's own message could quote the secret.
        throw UsageError("{}:{}: not a key file from `kiln keygen`", path, error.source().begin.line);
    } catch (const Error& error) {
        throw UsageError("{}", error.what());
    }
}

void write_key(const std::string& path, Keys::Role role, const KeyText& secret, const KeyText& trusted) {
    const File file = File::create(path, 0600);
    file.write(
        fmt::format("# A Kiln {0} key. Keep it private.\nrole = '{0}'\nsecret = '{1}'\ntrusted = ['{2}']\n",
                    name_of(role), secret.data(), trusted.data()));
    file.sync();
}

}  // namespace

Keys Keys::load(const std::string& path, Role role) {
    const toml::table table = parse(path);
    Keys keys{.secret = table["secret"].value_or("")};
    if (const toml::array* trusted = table["trusted"].as_array()) {
        for (const toml::node& key : *trusted) keys.trusted.emplace_back(key.value_or(""));
    }
    if (!is_key(keys.secret) || keys.trusted.empty() || !std::ranges::all_of(keys.trusted, is_key)) {
        throw UsageError("{}: not a key file from `kiln keygen`, or a damaged one", path);
    }
    if (table["role"] != name_of(role)) {
        throw UsageError("{0}: not a {1} key; use the {1}.key that `kiln keygen` wrote", path, name_of(role));
    }
    return keys;
}

std::string Keys::own_public() const {
    KeyText key{};
    if (zmq_curve_public(key.data(), secret.c_str()) != 0) throw Error("ZeroMQ lacks CURVE support");
    return key.data();
}

void generate_keys(const std::string& folder) {
    const std::string worker_path = join_path(folder, "worker.key");
    const std::string client_path = join_path(folder, "client.key");
    for (const std::string& path : {worker_path, client_path}) {
        if (status_of(path.c_str())) throw Error("{}: already exists; keys are never replaced", path);
    }
    KeyText worker_public{}, worker_secret{}, client_public{}, client_secret{};
    if (zmq_curve_keypair(worker_public.data(), worker_secret.data()) != 0 ||
        zmq_curve_keypair(client_public.data(), client_secret.data()) != 0) {
        throw Error("ZeroMQ lacks CURVE support");
    }
    make_folders(folder);
    write_key(worker_path, Keys::Role::worker, worker_secret, client_public);
    write_key(client_path, Keys::Role::client, client_secret, worker_public);
}

}  // namespace kiln
