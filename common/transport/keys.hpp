// A farm's CURVE keys, in ZeroMQ's Z85 text form. Each side holds its own secret key and the other side's
// public keys.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace kiln {

// Loading throws a UsageError that names the file and the cause.
struct WorkerKey {
    std::string secret;
    std::map<std::string, std::string> clients;  // Names, by public key

    static WorkerKey load(const std::string& path);
};

struct ClientKey {
    std::string secret;
    std::string worker;

    static ClientKey load(const std::string& path);
};

std::string public_key_of(const std::string& secret);
// What to say if anyone on this machine may read the file.
std::optional<std::string> exposure_of(const std::string& key_path);

// Writes worker.key and client.key, readable by their owner alone. Never replaces a key.
void generate_keys(const std::string& folder);
// These two rewrite the folder's worker.key. The first also writes NAME.key.
void add_client_key(const std::string& folder, const std::string& name);
void revoke_client_key(const std::string& folder, const std::string& name);

}  // namespace kiln
