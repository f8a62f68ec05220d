#include "vfs/sandbox/filter.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "vfs/sandbox/calls.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

namespace kiln::vfs {
namespace {

// Linux 6.1's last call. Later ones may take paths, so they are answered as on that kernel.
constexpr int last_known_call = 450;
constexpr int last_possible_call = 511;

class Rules {
public:
    void add(std::uint32_t action, std::initializer_list<int> calls,
             const std::vector<scmp_arg_cmp>& only_if = {}) {
        for (const int call : calls) {
            check(seccomp_rule_add_array(context_.get(), action, call, static_cast<unsigned>(only_if.size()),
                                         only_if.data()));
        }
    }

    std::string compile() {
        check(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
        // As a binary tree.
        check(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
        const File program = File::in_memory("seccomp filter");
        check(seccomp_export_bpf(context_.get(), program.descriptor()));
        return program.read_all();
    }

private:
    static void check(int result) {
        if (result < 0) throw_system_error("the seccomp filter", "build", -result);
    }

    std::unique_ptr<void, decltype(&seccomp_release)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
};

scmp_arg_cmp masked(unsigned argument, scmp_datum_t mask, scmp_datum_t value) {
    return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

}  // namespace

Filter::Filter(bool has_namespaces, bool has_network) {
    Rules rules;
    for (const int call : watched_calls(has_namespaces)) rules.add(SCMP_ACT_TRACE(0), {call});

    // Programs have a fallback for each of these.
    rules.add(SCMP_ACT_ERRNO(ENOSYS), {SYS_io_uring_setup, SYS_openat2, SYS_clone3, SYS_name_to_handle_at,
                                       SYS_open_by_handle_at, SYS_uselib, SYS_fanotify_mark, SYS_open_tree,
                                       SYS_move_mount, SYS_fsopen, SYS_fspick, SYS_mount_setattr});
    for (int call = last_known_call + 1; call <= last_possible_call; ++call)
        rules.add(SCMP_ACT_ERRNO(ENOSYS), {call});
    rules.add(SCMP_ACT_ERRNO(ENOTSUP), {SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_setxattr,
                                        SYS_lsetxattr, SYS_fsetxattr, SYS_listxattr, SYS_llistxattr,
                                        SYS_flistxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr});
    rules.add(SCMP_ACT_ERRNO(EPERM), {SYS_mount, SYS_umount2, SYS_chroot, SYS_pivot_root, SYS_setns,
                                      SYS_swapon, SYS_swapoff, SYS_acct});
    rules.add(SCMP_ACT_ERRNO(EPERM), {SYS_clone}, {masked(0, CLONE_UNTRACED, CLONE_UNTRACED)});
    // No groups: their number would tell users apart.
    rules.add(SCMP_ACT_ERRNO(0), {SYS_getgroups});
    if (!has_namespaces && !has_network) rules.add(SCMP_ACT_ERRNO(EACCES), {SYS_socket});
    program_ = rules.compile();
}

void Filter::install() const {
    const sock_fprog program{static_cast<unsigned short>(program_.size() / sizeof(sock_filter)),
                             reinterpret_cast<sock_filter*>(const_cast<char*>(program_.data()))};
    // Without the flag, older kernels slow the tool with a defence against speculation.
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) != 0)
        throw_system_error("the seccomp filter", "install");
}

}  // namespace kiln::vfs
