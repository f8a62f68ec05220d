// The kernel's namespaces and mounts, as the sandbox uses them. Failures are Errors.
#pragma once

#include "common/file.hpp"

#include <optional>
#include <string>

namespace kiln::vfs {

// Goes on in a child in new user, mount, host-name and, where it can, process namespaces, while the
// original only waits for it. If the machine forbids that, the original goes on, and gets the reason.
// Call before any thread starts.
std::optional<std::string> enter_namespaces();

// One with only a loopback interface.
File make_network_namespace();

// For good: moves this process into the root, a new IPC namespace and, if one is given, the network, without
// privileges.
void confine_to(const std::string& root, const File* network);

// For good: the folder, read-only but for what is mounted in it, becomes all that these namespaces can see.
// Unlike after confine_to, further namespaces can be made.
void replace_root(const std::string& root);

void drop_capabilities();
// The same, and root also becomes the machine's `nobody`.
void become_nobody(bool has_namespaces);

// The next process that starts will have the id after this one.
void set_last_process_id(int id);

enum class Access { read_only, read_write };
void bind_mount(const std::string& source, const std::string& target, Access access);
// With all that is mounted below it.
void share_mount(const std::string& source, const std::string& target);
void mount_proc(const std::string& target);
void unmount(const std::string& target);

}  // namespace kiln::vfs
