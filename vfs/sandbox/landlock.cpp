#include "vfs/sandbox/landlock.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "vfs/tool_paths.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

namespace kiln::vfs {
namespace {

// As landlock_ruleset_attr has been since version 6; Debian's headers are older.
struct Ruleset {
    std::uint64_t files = 0;
    std::uint64_t network = 0;
    std::uint64_t scopes = 0;
};
constexpr std::uint64_t signal_scope = 2;

// Landlock leaves alone modes, owners, times, attributes and Unix sockets, and at first truncation. Through
// them a worker's own user could alter its blobs and key, or have a daemon do so. Changes of mode and time do
// nothing rather than fail.
void forbid_the_rest() {
    constexpr int fchmodat2 = 452;
    constexpr int setxattrat = 463;
    constexpr int removexattrat = 466;
    const std::unique_ptr<void, void (*)(void*)> rules(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
    int problems = 0;
    for (const int call : {SYS_chmod, SYS_fchmod, SYS_fchmodat, fchmodat2, SYS_utime, SYS_utimes,
                           SYS_futimesat, SYS_utimensat})
        problems |= seccomp_rule_add(rules.get(), SCMP_ACT_ERRNO(0), call, 0);
    for (const int call : {SYS_chown, SYS_fchown, SYS_lchown, SYS_fchownat, SYS_truncate, SYS_setxattr,
                           SYS_lsetxattr, SYS_fsetxattr, setxattrat, SYS_removexattr, SYS_lremovexattr,
                           SYS_fremovexattr, removexattrat, SYS_io_uring_setup})
        problems |= seccomp_rule_add(rules.get(), SCMP_ACT_ERRNO(EPERM), call, 0);
    problems |= seccomp_rule_add(rules.get(), SCMP_ACT_ERRNO(ENOSYS), SYS_openat2, 0);
    const auto forbid_if = [&](int call, unsigned argument, std::uint64_t mask, std::uint64_t value) {
        const scmp_arg_cmp test{argument, SCMP_CMP_MASKED_EQ, mask, value};
        problems |= seccomp_rule_add_array(rules.get(), SCMP_ACT_ERRNO(EPERM), call, 1, &test);
    };
    // Opening for neither reading nor writing needs no right, and can still truncate.
    forbid_if(SYS_open, 1, O_ACCMODE, O_ACCMODE);
    forbid_if(SYS_openat, 2, O_ACCMODE, O_ACCMODE);
    forbid_if(SYS_socket, 0, UINT32_MAX, AF_UNIX);
    // One end of a datagram pair can send to any path. SOCK_RAW, the next number, is the same here.
    forbid_if(SYS_socketpair, 1, 0xe, SOCK_DGRAM);
    if (problems != 0 || seccomp_load(rules.get()) != 0) throw Error("cannot install a seccomp filter");
}

}  // namespace

bool lock_into(const std::string& readable, const std::string& writable) {
    const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1) return false;
    // Versions 2 and 3 each added a right.
    const std::uint64_t everything = (LANDLOCK_ACCESS_FS_MAKE_SYM << std::min(version, 3L)) - 1;
    const Ruleset handled{.files = everything, .scopes = version >= 6 ? signal_scope : 0};
    const File rules(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)),
                     "Landlock");
    const auto allow = [&](const std::string& path, std::uint64_t rights) {
        const File place(open(path.c_str(), O_PATH | O_CLOEXEC), path);
        const landlock_path_beneath_attr rule{rights, place.descriptor()};
        if (syscall(SYS_landlock_add_rule, rules.descriptor(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0)
            throw_system_error(path, "allow");
    };
    constexpr std::uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
    allow(readable, reading | LANDLOCK_ACCESS_FS_EXECUTE);
    allow(writable, everything);
    allow("/proc", reading);
    for (const char* device : harmless_devices)
        allow(device, LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE);
    if (syscall(SYS_landlock_restrict_self, rules.descriptor(), 0) != 0)
        throw_system_error("Landlock", "apply");
    forbid_the_rest();
    return true;
}

}  // namespace kiln::vfs
