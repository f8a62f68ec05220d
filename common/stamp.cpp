#include "common/stamp.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/quick_hash.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <ctime>

namespace kiln {
namespace {

constexpr std::int64_t second_ns = 1'000'000'000;

std::int64_t nanoseconds(const timespec& time) {
    // Wraps, harmlessly, for the absurd dates that archives sometimes carry.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * second_ns +
                                     static_cast<std::uint64_t>(time.tv_nsec));
}

Stamp as_stamp(std::uint64_t hash) {
    return Stamp{hash == 0 ? 1 : hash};
}

}  // namespace

Stamp combine(Stamp first, Stamp second) {
    if (first == Stamp::untrusted || second == Stamp::untrusted) return Stamp::untrusted;
    return as_stamp(
        quick_mix(quick_mix(1, static_cast<std::uint64_t>(first)), static_cast<std::uint64_t>(second)));
}

FileStatus FileStatus::from(const struct stat& raw) {
    FileStatus status;
    status.type = S_ISREG(raw.st_mode) ? Type::file : S_ISDIR(raw.st_mode) ? Type::folder : Type::other;
    status.executable = (raw.st_mode & S_IXUSR) != 0;
    status.size = static_cast<std::uint64_t>(raw.st_size);
    status.modified_ns = nanoseconds(raw.st_mtim);
    status.changed_ns = nanoseconds(raw.st_ctim);
    std::uint64_t hash = quick_mix(quick_mix(raw.st_mode, 0), raw.st_ino);
    hash = quick_mix(hash, status.size);
    hash = quick_mix(hash, static_cast<std::uint64_t>(status.modified_ns));
    status.blob_stamp = as_stamp(hash);
    status.stamp = as_stamp(quick_mix(hash, static_cast<std::uint64_t>(status.changed_ns)));
    return status;
}

Stamp FileStatus::settled_stamp() const {
    // Files are stamped from the coarse clock. Round times betray a file system that keeps fewer
    // digits: hundredths of a second on exFAT, up to two seconds on others.
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    const std::int64_t tick_ns = changed_ns % second_ns == 0    ? 2 * second_ns
                                 : changed_ns % 10'000'000 == 0 ? 10'000'000
                                                                : 1'000;
    return nanoseconds(now) - tick_ns >= changed_ns ? stamp : Stamp::untrusted;
}

std::optional<FileStatus> status_of(const char* path, std::optional<int> folder) {
    struct stat raw;
    if (fstatat(folder.value_or(AT_FDCWD), path, &raw, 0) != 0) return std::nullopt;
    return FileStatus::from(raw);
}

HashedFile hash_file(const std::string& path) {
    const File file = File::open(path);
    const FileStatus status = file.status();
    if (status.type != FileStatus::Type::file) throw Error("{}: not a regular file", path);
    // A write from here on changes the file's stamp, so this one can never vouch for mixed bytes.
    HashedFile result{.content = {.executable = status.executable}, .stamp = status.settled_stamp()};
    Hasher hasher;
    file.read_pieces([&](std::string_view piece) {
        hasher.update(piece);
        result.content.size += piece.size();
    });
    result.content.digest = hasher.finish();
    return result;
}

bool still_has(const std::string& path, Stamp stamp, const Digest& digest) {
    const std::optional<FileStatus> status = status_of(path.c_str());
    return status &&
           (stamp != Stamp::untrusted ? status->has(stamp) : hash_file(path).content.digest == digest);
}

std::optional<Stamp> move_and_stamp(const std::string& from, const std::string& to) {
    const std::optional<FileStatus> written = status_of(from.c_str());
    if (!written) return std::nullopt;
    const std::int64_t earlier = written->modified_ns - 1;
    const timespec times[] = {{0, UTIME_OMIT}, {earlier / second_ns, earlier % second_ns}};
    utimensat(AT_FDCWD, from.c_str(), times, 0);
    if (rename(from.c_str(), to.c_str()) != 0) return std::nullopt;
    const std::optional<FileStatus> moved = status_of(to.c_str());
    return moved && moved->modified_ns <= earlier ? moved->stamp : Stamp::untrusted;
}

}  // namespace kiln
