// A farm's CURVE keys. Each side holds its own secret key and the other side's public keys.
#pragma once

#include <string>
#include <vector>

namespace kiln {

// Keys are in ZeroMQ's Z85 text form.
struct Keys {
    enum class Role { worker, client };

    std::string secret;
    std::vector<std::string> trusted;  // A worker's clients, or a client's one worker key

    // Throws a UsageError that names the file and the cause.
    static Keys load(const std::string& path, Role role);
    std::string own_public() const;
};

// Writes worker.key and client.key, readable by their owner alone. Never replaces a key.
void generate_keys(const std::string& folder);

}  // namespace kiln
