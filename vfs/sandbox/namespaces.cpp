#include "vfs/sandbox/namespaces.hpp"

#include "common/error.hpp"
#include "common/pipe.hpp"
#include "common/process.hpp"
#include "vfs/tool_paths.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

namespace kiln::vfs {
namespace {

constexpr unsigned long harmless = MS_NOSUID | MS_NODEV | MS_NOEXEC;

void check(long result, std::string_view subject, std::string_view verb) {
    if (result < 0) throw_system_error(subject, verb);
}

bool try_to_write(const std::string& path, std::string_view text) {
    const File file(open(path.c_str(), O_WRONLY | O_CLOEXEC), path);
    return file && write(file.descriptor(), text.data(), text.size()) == std::ssize(text);
}

void map_ids(long child, std::string_view map, unsigned own) {
    const std::string path = fmt::format("/proc/{}/{}", child, map);
    const std::string own_line = fmt::format("{} {} 1\n", tool_user, own);
    // Root can read another user's project only while that user has an id here too.
    const std::string other_lines =
        fmt::format("0 1 {0}\n{1} {1} {2}\n", tool_user, tool_user + 1, ~0U - tool_user - 1);
    if (own == 0 && try_to_write(path, own_line + other_lines)) return;
    if (!try_to_write(path, own_line)) throw_system_error(path, "write");
}

bool has_own_processes() {
    return getpid() == 1;
}

void set_up_namespaces() {
    check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "/", "make mounts private");
    if (has_own_processes()) check(mount("proc", "/proc", "proc", harmless, nullptr), "/proc", "mount");
    check(sethostname("kiln", 4), "the host name", "set");
    check(setdomainname("kiln", 4), "the domain name", "set");
}

std::optional<std::string> try_to_enter(long flags) {
    auto [outer_end, inner_end] = Pipe::make_ends();
    const long child = syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, 0);
    if (child < 0) return "cannot create a user namespace: " + std::generic_category().message(errno);

    // Each side sends one refusal, which is empty if all is well.
    const Pipe pipe(std::move(child == 0 ? inner_end : outer_end));
    (child == 0 ? outer_end : inner_end).close();
    const auto hear = [&] { return pipe.receive().value_or(wire::refusal("it died")).AsRefusal()->reason; };
    std::string problem;
    try {
        if (child == 0) {
            if (!hear().empty()) _exit(1);
            set_up_namespaces();
        } else {
            try_to_write(fmt::format("/proc/{}/setgroups", child), "deny");
            map_ids(child, "uid_map", geteuid());
            map_ids(child, "gid_map", getegid());
        }
    } catch (const Error& error) {
        problem = error.what();
    }
    pipe.send(wire::refusal(problem));
    if (child == 0) {
        if (!problem.empty()) _exit(1);
        return std::nullopt;
    }
    if (problem.empty()) problem = hear();
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(static_cast<pid_t>(child), &status, 0));
    if (problem.empty()) _exit(shell_status(status));
    return "cannot set up a user namespace: " + problem;
}

}  // namespace

std::optional<std::string> enter_namespaces() {
    constexpr long essential = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWUTS;
    // Containers cover parts of /proc, and the kernel then mounts no new one.
    return try_to_enter(essential | CLONE_NEWPID) ? try_to_enter(essential) : std::nullopt;
}

File make_network_namespace() {
    // On a thread of its own, since there is no way back.
    return std::async(std::launch::async,
                      [] {
                          check(unshare(CLONE_NEWNET), "a network namespace", "create");
                          const File control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
                          ifreq loopback{.ifr_ifrn = {"lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
                          check(ioctl(control.descriptor(), SIOCSIFFLAGS, &loopback),
                                "the loopback interface", "start");
                          return File::open("/proc/thread-self/ns/net");
                      })
        .get();
}

void confine_to(const std::string& root, const File* network) {
    if (network != nullptr) check(setns(network->descriptor(), CLONE_NEWNET), "the network", "leave");
    check(unshare(CLONE_NEWIPC), "an IPC namespace", "create");
    check(chroot(root.c_str()), root, "change root");
    check(chdir("/"), root, "enter");
    drop_capabilities();
}

void replace_root(const std::string& root) {
    share_mount(root, root);
    check(chdir(root.c_str()), root, "enter");
    // The old root lands on top of the new one.
    check(syscall(SYS_pivot_root, ".", "."), root, "change root");
    check(umount2(".", MNT_DETACH), "the old root", "unmount");
    check(chdir("/"), root, "enter");
    mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
    check(mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only), root, "protect");
}

void drop_capabilities() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    const __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
    check(syscall(SYS_capset, &header, none), "privileges", "drop");
}

void become_nobody(bool has_namespaces) {
    // See map_ids. These fail, harmlessly, for an ordinary user.
    const unsigned nobody = has_namespaces ? tool_user - 1 : tool_user;
    std::ignore = setresgid(nobody, nobody, nobody);
    std::ignore = setresuid(nobody, nobody, nobody);
    drop_capabilities();
}

void set_last_process_id(int id) {
    if (!has_own_processes()) return;
    // Not every kernel has this, and only a tool that writes its id into its output could care.
    static const File last(open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC), "ns_last_pid");
    const std::string text = std::to_string(id);
    std::ignore = pwrite(last.descriptor(), text.data(), text.size(), 0);
}

void bind_mount(const std::string& source, const std::string& target, Access access) {
    check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), source, "mount");
    if (access == Access::read_write) return;
    // A user namespace may not clear the flags that the mount came with.
    struct statvfs mounted{};
    check(statvfs(target.c_str(), &mounted), source, "examine");
    static_assert(harmless == (ST_NOSUID | ST_NODEV | ST_NOEXEC));
    const unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY | (mounted.f_flag & harmless);
    check(mount(nullptr, target.c_str(), nullptr, flags, nullptr), source, "protect");
}

void share_mount(const std::string& source, const std::string& target) {
    check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), source, "mount");
}

void mount_proc(const std::string& target) {
    // Read-only, since under root the tool would own the kernel's settings in there.
    if (has_own_processes())
        return check(mount("proc", target.c_str(), "proc", harmless | MS_RDONLY, "hidepid=ptraceable"),
                     "/proc", "mount");
    share_mount("/proc", target);
    mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
    check(mount_setattr(AT_FDCWD, target.c_str(), AT_RECURSIVE, &read_only, sizeof read_only), "/proc",
          "protect");
}

void unmount(const std::string& target) {
    check(umount2(target.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW), target, "unmount");
}

}  // namespace kiln::vfs
