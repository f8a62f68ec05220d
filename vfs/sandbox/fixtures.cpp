#include "vfs/sandbox/fixtures.hpp"

#include "common/file.hpp"
#include "vfs/tool_paths.hpp"

namespace kiln::vfs {

Fixtures make_fixtures(bool has_network) {
    using wire::EntryType;
    Fixtures fixtures;
    const auto add = [&](std::string_view path, EntryType type, std::string text = {}) {
        wire::AnswerT& entry = fixtures[std::string(path)];
        entry.kind = wire::QueryKind::sandbox;
        entry.name = path;
        entry.type = type;
        entry.digest = digest_of(text);
        entry.size = text.size();
        entry.target = std::move(text);
    };
    for (const char* path : {"/", "/dev", "/dev/shm", "/kiln", "/proc", "/tmp", "/var", "/var/tmp"})
        add(path, EntryType::folder);
    add(project_path, EntryType::folder);
    add(home_path, EntryType::folder);
    add(runtime_dependencies_path, EntryType::file);

    for (const char* path : harmless_devices) add(path, EntryType::device);
    add("/dev/fd", EntryType::link, "/proc/self/fd");
    add("/dev/stdin", EntryType::link, "/proc/self/fd/0");
    add("/dev/stdout", EntryType::link, "/proc/self/fd/1");
    add("/dev/stderr", EntryType::link, "/proc/self/fd/2");

    add("/etc/passwd", EntryType::file,
        fmt::format("root:x:0:0:root:/root:/bin/sh\nkiln:x:{0}:{0}:Kiln:{1}:/bin/sh\n", tool_user,
                    home_path));
    add("/etc/group", EntryType::file, fmt::format("root:x:0:\nkiln:x:{}:\n", tool_user));
    add("/etc/nsswitch.conf", EntryType::file, "passwd: files\ngroup: files\nhosts: files dns\n");
    add("/etc/hostname", EntryType::file, "kiln\n");
    add("/etc/machine-id", EntryType::file, std::string(32, '1') + '\n');
    add("/etc/timezone", EntryType::file, "Etc/UTC\n");
    add("/etc/localtime", EntryType::link, "/usr/share/zoneinfo/Etc/UTC");
    const auto machines = [&](const char* path) {
        return has_network && status_of(path) ? File::open(path).read_all() : std::string();
    };
    add("/etc/hosts", EntryType::file, "127.0.0.1 localhost kiln\n::1 localhost\n" + machines("/etc/hosts"));
    add("/etc/resolv.conf", EntryType::file, machines("/etc/resolv.conf"));
    return fixtures;
}

}  // namespace kiln::vfs
