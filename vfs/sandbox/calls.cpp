#include "vfs/sandbox/calls.hpp"

#include "common/file.hpp"
#include "vfs/sandbox/interpreter.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace kiln::vfs {
namespace {

using wire::EntryType;

// Which of a call's arguments hold a path, and the folder that it starts from.
struct Path {
    int folder = -1;
    int text = -1;
};

constexpr Path plain(int text) {
    return {-1, text};
}

constexpr Path at(int folder) {
    return {folder, folder + 1};
}

struct statx extended(const struct stat& status) {
    const statx_timestamp time{status.st_mtim.tv_sec, static_cast<std::uint32_t>(status.st_mtim.tv_nsec)};
    return {.stx_mask = STATX_BASIC_STATS,
            .stx_blksize = static_cast<std::uint32_t>(status.st_blksize),
            .stx_nlink = 1,
            .stx_uid = status.st_uid,
            .stx_gid = status.st_gid,
            .stx_mode = static_cast<std::uint16_t>(status.st_mode),
            .stx_ino = status.st_ino,
            .stx_size = static_cast<std::uint64_t>(status.st_size),
            .stx_blocks = static_cast<std::uint64_t>(status.st_blocks),
            .stx_atime = time,
            .stx_ctime = time,
            .stx_mtime = time,
            .stx_dev_major = major(status.st_dev),
            .stx_dev_minor = minor(status.st_dev)};
}

class Call {
public:
    Call(Tracee& tracee, CallContext& context)
        : tracee_(tracee), context_(context), overlay_(context.overlay) {}

    int operator[](int position) const { return tracee_.integer(position); }

    void open(Path path, int flags) {
        const bool creates = (flags & (O_CREAT | O_PATH)) == O_CREAT;
        const bool is_exclusive = creates && (flags & O_EXCL) != 0;
        const bool truncates = (flags & (O_TRUNC | O_PATH)) == O_TRUNC;
        const Argument file = resolve(path, {.follows_link = (flags & O_NOFOLLOW) == 0 && !is_exclusive,
                                             .replaces = creates && truncates && !is_exclusive});
        context_.view.note_opened(file.text);
        const EntryType type = file.place.type;
        if (type == EntryType::none && creates) return proceed(file, overlay_.give_empty(file.place), true);
        if (is_exclusive && file.is_provided()) return fail(EEXIST);
        if (type == EntryType::file && (flags & O_DIRECTORY) != 0) return fail(ENOTDIR);
        if (type == EntryType::file && truncates) return proceed(file, overlay_.give_empty(file.place), true);
        if (type == EntryType::file && (flags & O_ACCMODE) != O_RDONLY)
            return proceed(file, overlay_.give(file.place), true);
        proceed(file, overlay_.open(file.place));
    }

    void status(Path path, int flags, int buffer, bool is_extended = false) {
        const Argument file = path.text < 0 ? resolve_text(path, "", {}) : resolve(path, flags);
        if (!file.is_provided() || file.place.type == EntryType::device) {
            // An open descriptor is good whatever the view has at its path.
            if (!file.text.empty() || !file.place.path.starts_with('/'))
                proceed(file, overlay_.show(file.place));
            return;
        }
        const struct stat status = made_up_status(file.place);
        const struct statx more = extended(status);
        reply(buffer, is_extended ? bytes_in(std::span(&more, 1)) : bytes_in(std::span(&status, 1)), 0);
    }

    void access(Path path, int mode, int flags = 0) {
        const Argument file = resolve(path, flags);
        if (!file.is_provided()) return proceed(file, overlay_.show(file.place));
        const bool cannot_run = file.place.type == EntryType::file && !file.place.entry->executable;
        tracee_.answer(
            file.place.type == EntryType::unreadable || (cannot_run && (mode & X_OK) != 0) ? -EACCES : 0);
    }

    void read_link(Path path) {
        const Argument link = resolve(path, AT_SYMLINK_NOFOLLOW);
        if (link.is_provided() && link.place.type != EntryType::link) return fail(EINVAL);
        const std::optional<std::string> target =
            context_.has_namespaces || !link.place.path.starts_with("/proc/")
                ? std::nullopt
                : kiln::read_link(link.place.path);
        if (const std::optional<std::string> inside = target ? overlay_.from_kernel(*target) : std::nullopt) {
            const std::string_view fitting =
                std::string_view(*inside).substr(0, static_cast<unsigned>((*this)[path.text + 2]));
            return reply(path.text + 1, fitting, std::ssize(fitting));
        }
        proceed(link, overlay_.show(link.place));
    }

    void visit(Path path, int flags = 0) {
        const Argument file = resolve(path, flags);
        proceed(file, overlay_.show(file.place));
    }

    void execute(Path path, int flags = 0) {
        const Argument program = resolve(path, flags);
        int error = overlay_.open(program.place);
        Place file = program.place;
        for (int depth = 0; error == 0 && file.type == EntryType::file && depth < 6; ++depth) {
            // What is on disk may be a blob, which is always executable.
            if (file.entry != nullptr && !file.entry->executable) return fail(EACCES);
            const ProgramHeader header = read_header(overlay_.for_kernel(file));
            if (header.is_foreign) {
                context_.foreign_program = file.path;
                error = ENOEXEC;
            }
            if (!header.interpreter) break;
            file = overlay_.resolve(folder_of_descriptor(AT_FDCWD).value_or("/"), *header.interpreter,
                                    {.process = tracee_.thread()});
            error = overlay_.open(file);
            if (error == ENOENT) context_.missing_interpreter = *header.interpreter;
        }
        // A script learns its path from this argument, so it stays if it can.
        if (error != 0 || (program.text.starts_with('/') && !program.place.is_native))
            proceed(program, error);
    }

    void create(Path path) { create(resolve(path, AT_SYMLINK_NOFOLLOW)); }

    void remove(Path path, int flags) {
        const Argument file = resolve(path, AT_SYMLINK_NOFOLLOW);
        if (!file.is_provided()) return proceed(file, overlay_.show(file.place));
        const bool is_folder = file.place.type == EntryType::folder;
        if (is_folder != ((flags & AT_REMOVEDIR) != 0)) return fail(is_folder ? EISDIR : ENOTDIR);
        if (is_folder && !overlay_.list(file.place).empty()) return fail(ENOTEMPTY);
        proceed(file, overlay_.give_empty(file.place), true);
    }

    void rename(Path from, Path to, int flags = 0) {
        const Argument source = resolve(from, AT_SYMLINK_NOFOLLOW);
        const bool replaces = flags == 0 && source.place.type == EntryType::file;
        const Argument existing = resolve(to, {.follows_link = false, .replaces = replaces});
        if ((flags & RENAME_NOREPLACE) != 0 && existing.is_provided()) return fail(EEXIST);
        if (const int error = overlay_.give(source.place)) return fail(error);
        proceed(source, 0, true);
        // Again, since it may lie within what has just been given.
        const Argument target = resolve(to, {.follows_link = false, .replaces = replaces});
        const bool is_new = target.place.type == EntryType::none;
        proceed(target, is_new ? overlay_.give_empty(target.place) : overlay_.give(target.place), true);
    }

    void link(Path from, Path to, int flags = 0) {
        const int follow = (flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW;
        const Argument source = resolve(from, (flags & AT_EMPTY_PATH) | follow);
        if (const int error = source.place.type == EntryType::folder ? EPERM : overlay_.give(source.place))
            return fail(error);
        proceed(source, 0, true);
        create(to);
    }

    // Of its size, mode, owner or times.
    void change(Path path, int flags = 0) {
        const bool is_descriptor = path.text < 0 || (path.folder >= 0 && tracee_.argument(path.text) == 0);
        const Argument file = is_descriptor ? resolve_text({path.folder}, "", {}) : resolve(path, flags);
        if (!file.is_provided()) return proceed(file, overlay_.show(file.place));
        // Copying a whole folder is too much to pay for its mode, and a descriptor cannot be moved to a copy.
        if (file.place.type != EntryType::file || file.text.empty()) return tracee_.answer(0);
        proceed(file, overlay_.give(file.place), true);
    }

    void list(Listings::Format format) {
        const Argument folder = resolve_text({0}, "", {});
        if (folder.place.type != EntryType::folder || folder.place.path.starts_with("/proc")) return;
        std::uint64_t position = offset_of((*this)[0]);
        if (position == 0) position = context_.listings.start(folder.place.path, overlay_.list(folder.place));
        const std::optional<std::string> bytes =
            context_.listings.read(position, static_cast<unsigned>((*this)[2]), format);
        if (!bytes) return fail(EINVAL);
        if (bytes->empty()) return tracee_.answer(0);
        if (!tracee_.write(tracee_.argument(1), *bytes)) return fail(EFAULT);
        tracee_.seek_instead(position, std::ssize(*bytes));
    }

    // Binding a local socket creates a file.
    void bind() {
        sockaddr_un address{};
        const std::size_t size = std::min<std::size_t>(static_cast<unsigned>((*this)[2]), sizeof address);
        if (!tracee_.read(tracee_.argument(1), {reinterpret_cast<char*>(&address), size})) return;
        if (address.sun_family == AF_INET || address.sun_family == AF_INET6) leave_trace();
        if (address.sun_family != AF_UNIX || address.sun_path[0] == '\0') return;
        if (!context_.has_namespaces) return fail(EACCES);
        const std::string text(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
        const Argument socket = resolve_text({}, text, {.follows_link = false});
        if (socket.is_provided()) return fail(EADDRINUSE);
        create(socket);
    }

    void leave_trace() { context_.has_left_traces = true; }

    void working_folder() {
        const std::optional<std::string> folder = folder_of_descriptor(AT_FDCWD);
        if (!folder) return;
        if (folder->size() >= tracee_.argument(1)) return fail(ERANGE);
        reply(0, {folder->c_str(), folder->size() + 1}, std::ssize(*folder) + 1);
    }

private:
    struct Argument {
        Path path;
        std::string text;  // Empty if the call is about a descriptor
        Place place;       // Without a path if only the kernel can tell

        bool is_provided() const {
            return place.error == 0 && place.entry != nullptr && place.type != EntryType::none;
        }
    };

    Argument resolve(Path path, int flags) {
        return resolve(path, {.follows_link = (flags & AT_SYMLINK_NOFOLLOW) == 0},
                       (flags & AT_EMPTY_PATH) != 0);
    }

    Argument resolve(Path path, const Walk& walk, bool may_be_empty = false) {
        const std::uint64_t address = tracee_.argument(path.text);
        std::optional<std::string> text = address == 0 && may_be_empty ? "" : tracee_.read_text(address);
        if (!text) return {.place = {.error = EFAULT}};
        if (text->empty() && !may_be_empty) return {.place = {.error = ENOENT}};
        return resolve_text(path, std::move(*text), walk);
    }

    Argument resolve_text(Path path, std::string text, Walk walk) {
        walk.process = tracee_.thread();
        std::optional<std::string> full = text;
        if (!text.starts_with('/')) {
            full = folder_of_descriptor(path.folder < 0 ? AT_FDCWD : (*this)[path.folder]);
        } else if (!context_.has_namespaces) {
            full = overlay_.from_kernel(text).value_or(text);
        }
        if (!full) return {};
        const bool is_relative = !text.empty() && !text.starts_with('/');
        if (text.empty()) walk.follows_link = false;
        Place place = is_relative ? overlay_.resolve(*full, text, walk) : overlay_.resolve("/", *full, walk);
        return {path, std::move(text), std::move(place)};
    }

    void create(const Argument& file) {
        if (file.is_provided()) return fail(EEXIST);
        proceed(file, overlay_.give_empty(file.place), true);
    }

    // Without namespaces, the kernel must be told where the place really is.
    void proceed(const Argument& argument, int error, bool was_given = false) {
        if (error != 0) return fail(error);
        if (context_.has_namespaces || argument.text.empty()) return;
        Place place = argument.place;
        if (was_given) place.entry = nullptr;
        tracee_.set_path(argument.path.text, overlay_.for_kernel(place));
    }

    void fail(int error) { tracee_.answer(-error); }

    void reply(int buffer, std::string_view bytes, long result) {
        tracee_.answer(tracee_.write(tracee_.argument(buffer), bytes) ? result : -EFAULT);
    }

    std::optional<std::string> folder_of_descriptor(int descriptor) const {
        const std::optional<std::string> path = kiln::read_link(
            descriptor == AT_FDCWD ? fmt::format("/proc/{}/cwd", tracee_.thread())
                                   : fmt::format("/proc/{}/fd/{}", tracee_.thread(), descriptor));
        return path ? overlay_.from_kernel(*path) : std::nullopt;
    }

    std::uint64_t offset_of(int descriptor) const {
        const std::string path = fmt::format("/proc/{}/fdinfo/{}", tracee_.thread(), descriptor);
        const File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
        // It starts "pos:\t".
        char text[32] = {};
        return ::read(file.descriptor(), text, sizeof text - 1) > 0 ? std::strtoull(text + 4, nullptr, 10)
                                                                    : 0;
    }

    Tracee& tracee_;
    CallContext& context_;
    Overlay& overlay_;
};

struct Handler {
    int number;
    void (*serve)(Call&);
};

constexpr int no_follow = AT_SYMLINK_NOFOLLOW;

// The most frequent first.
constexpr Handler handlers[] = {
    {SYS_openat, [](Call& call) { call.open(at(0), call[2]); }},
    {SYS_newfstatat, [](Call& call) { call.status(at(0), call[3], 2); }},
    {SYS_fstat, [](Call& call) { call.status({0}, 0, 1); }},
    {SYS_readlink, [](Call& call) { call.read_link(plain(0)); }},
    {SYS_access, [](Call& call) { call.access(plain(0), call[1]); }},
    {SYS_open, [](Call& call) { call.open(plain(0), call[1]); }},
    {SYS_creat, [](Call& call) { call.open(plain(0), O_WRONLY | O_CREAT | O_TRUNC); }},
    {SYS_stat, [](Call& call) { call.status(plain(0), 0, 1); }},
    {SYS_lstat, [](Call& call) { call.status(plain(0), no_follow, 1); }},
    {SYS_statx, [](Call& call) { call.status(at(0), call[2], 4, true); }},
    {SYS_faccessat, [](Call& call) { call.access(at(0), call[2]); }},
    {SYS_faccessat2, [](Call& call) { call.access(at(0), call[2], call[3]); }},
    {SYS_readlinkat, [](Call& call) { call.read_link(at(0)); }},
    {SYS_getdents64, [](Call& call) { call.list(Listings::Format::wide); }},
    {SYS_getdents, [](Call& call) { call.list(Listings::Format::old); }},
    {SYS_execve, [](Call& call) { call.execute(plain(0)); }},
    {SYS_execveat, [](Call& call) { call.execute(at(0), call[4]); }},
    {SYS_chdir, [](Call& call) { call.visit(plain(0)); }},
    {SYS_statfs, [](Call& call) { call.visit(plain(0)); }},
    {SYS_inotify_add_watch,
     [](Call& call) { call.visit(plain(1), (call[2] & IN_DONT_FOLLOW) != 0 ? no_follow : 0); }},
    {SYS_mkdir, [](Call& call) { call.create(plain(0)); }},
    {SYS_mkdirat, [](Call& call) { call.create(at(0)); }},
    {SYS_mknod, [](Call& call) { call.create(plain(0)); }},
    {SYS_mknodat, [](Call& call) { call.create(at(0)); }},
    {SYS_symlink, [](Call& call) { call.create(plain(1)); }},
    {SYS_symlinkat, [](Call& call) { call.create(at(1)); }},
    {SYS_bind, [](Call& call) { call.bind(); }},
    {SYS_link, [](Call& call) { call.link(plain(0), plain(1)); }},
    {SYS_linkat, [](Call& call) { call.link(at(0), at(2), call[4]); }},
    {SYS_unlink, [](Call& call) { call.remove(plain(0), 0); }},
    {SYS_rmdir, [](Call& call) { call.remove(plain(0), AT_REMOVEDIR); }},
    {SYS_unlinkat, [](Call& call) { call.remove(at(0), call[2]); }},
    {SYS_rename, [](Call& call) { call.rename(plain(0), plain(1)); }},
    {SYS_renameat, [](Call& call) { call.rename(at(0), at(2)); }},
    {SYS_renameat2, [](Call& call) { call.rename(at(0), at(2), call[4]); }},
    {SYS_truncate, [](Call& call) { call.change(plain(0)); }},
    {SYS_chmod, [](Call& call) { call.change(plain(0)); }},
    {SYS_fchmod, [](Call& call) { call.change({0}); }},
    {SYS_fchmodat, [](Call& call) { call.change(at(0)); }},
    {SYS_chown, [](Call& call) { call.change(plain(0)); }},
    {SYS_lchown, [](Call& call) { call.change(plain(0), no_follow); }},
    {SYS_fchown, [](Call& call) { call.change({0}); }},
    {SYS_fchownat, [](Call& call) { call.change(at(0), call[4]); }},
    {SYS_utime, [](Call& call) { call.change(plain(0)); }},
    {SYS_utimes, [](Call& call) { call.change(plain(0)); }},
    {SYS_futimesat, [](Call& call) { call.change(at(0)); }},
    {SYS_utimensat, [](Call& call) { call.change(at(0), call[3]); }},
    {SYS_shmget, [](Call& call) { call.leave_trace(); }},
    {SYS_semget, [](Call& call) { call.leave_trace(); }},
    {SYS_msgget, [](Call& call) { call.leave_trace(); }},
    {SYS_mq_open, [](Call& call) { call.leave_trace(); }},
    {SYS_getcwd, [](Call& call) { call.working_folder(); }},
};

}  // namespace

std::vector<int> watched_calls(bool has_namespaces) {
    std::vector<int> numbers;
    for (const Handler& handler : handlers) {
        if (handler.number != SYS_getcwd || !has_namespaces) numbers.push_back(handler.number);
    }
    return numbers;
}

void serve_call(Tracee& tracee, CallContext& context) {
    Call call(tracee, context);
    const Handler* handler = std::ranges::find(handlers, tracee.number(), &Handler::number);
    // A filter of the tool's own can stop any call.
    if (handler == std::end(handlers)) return tracee.answer(-ENOSYS);
    handler->serve(call);
}

}  // namespace kiln::vfs
