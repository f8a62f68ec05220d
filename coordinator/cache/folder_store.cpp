#include "coordinator/cache/folder_store.hpp"

#include "common/name.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t block_size = 4096;
constexpr std::string_view temporary_mark = ".kiln-new-";

std::uint64_t size_on_disk(std::uint64_t size) {
    return (size + block_size - 1) / block_size * block_size;
}

std::string unique_text() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

// Kernels stamp files from a clock that is too coarse to keep them in order.
void mark_as_used(const File& file) {
    timespec times[] = {{0, UTIME_OMIT}, {}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    // Only the owner may choose the time.
    if (futimens(file.descriptor(), times) != 0) futimens(file.descriptor(), nullptr);
}

// Readers of a shared folder may not write, but most file systems note their reads once a day.
template <class Visit>
void for_each_file(const std::string& folder, bool counts_reads, const Visit& visit) {
    for (const char* part : {"ac", "cas"}) {
        std::error_code error;
        for (const fs::path& path : fs::directory_iterator(join_path(folder, part), error)) {
            struct stat raw{};
            if (stat(path.c_str(), &raw) != 0 || !S_ISREG(raw.st_mode)) continue;
            if (counts_reads && raw.st_atim.tv_sec > raw.st_mtim.tv_sec) raw.st_mtim = raw.st_atim;
            visit(join_path(part, path.filename().native()), FileStatus::from(raw));
        }
        if (error && error != std::errc::no_such_file_or_directory)
            throw_system_error(join_path(folder, part), "list", error.value());
    }
}

FolderStore::Usage read_usage(const File& file) {
    FolderStore::Usage usage;
    return file.read_at(0, {reinterpret_cast<char*>(&usage), sizeof usage}) == sizeof usage
               ? usage
               : FolderStore::Usage();
}

}  // namespace

FolderStore::FolderStore(const std::string& folder, Use use, std::optional<std::uint64_t> limit)
    : folder_((fs::path(folder) / "").parent_path()),
      use_(use),
      limit_(limit),
      temporary_prefix_(std::string(temporary_mark) + unique_text()) {}

std::optional<std::string> FolderStore::get(const ObjectName& name) {
    const std::string path = join_path(folder_, name.path());
    const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path);
    if (!file && errno != ENOENT) throw_system_error(path, "open");
    if (!file && use_ == Use::read_only && !status_of(folder_.c_str()))
        throw Outage("there is no such folder");
    if (!file) return std::nullopt;
    std::string bytes(std::min<std::uint64_t>(file.status().size, name.max_size()), '\0');
    bytes.resize(file.read_at(0, bytes));
    if (use_ != Use::read_only) mark_as_used(file);
    return bytes;
}

bool FolderStore::has(const ObjectName& name) {
    const std::string path = join_path(folder_, name.path());
    const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path);
    if (file && use_ != Use::read_only) mark_as_used(file);
    return static_cast<bool>(file);
}

void FolderStore::put(const ObjectName& name, std::string_view bytes) {
    const std::string path = join_path(folder_, name.path());
    const std::string temporary =
        fmt::format("{}/{}-{}", folder_of(path), temporary_prefix_, ++temporary_count_);
    const auto create_file = [&] {
        return File(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), path);
    };
    File file = file_mode_ != 0 ? create_file() : File();
    if (!file) {
        // For the first time, or because somebody has emptied the cache by hand.
        create();
        file = create_file();
        if (!file) throw_system_error(path, "create");
    }
    try {
        file.write(bytes);
        if (use_ == Use::shared) fchmod(file.descriptor(), file_mode_);
        mark_as_used(file);
        file.close();
        if (rename(temporary.c_str(), path.c_str()) != 0) throw_system_error(path, "replace");
    } catch (const Error&) {
        unlink(temporary.c_str());
        throw;
    }
    if (!limit_) return;
    const std::uint64_t unsettled = unsettled_bytes_ += size_on_disk(bytes.size());
    if (unsettled > *limit_ / 16) settle();
}

void FolderStore::discard(const ObjectName& name) {
    if (use_ != Use::read_only) unlink(join_path(folder_, name.path()).c_str());
}

std::vector<FolderStore::Item> FolderStore::items() const {
    std::vector<Item> items;
    for_each_file(folder_, use_ != Use::own, [&](std::string path, const FileStatus& status) {
        if (ObjectName::parse(path))
            items.push_back({std::move(path), size_on_disk(status.size), status.modified_ns});
    });
    return items;
}

FolderStore::Usage FolderStore::usage() const {
    const std::string path = folder_ + "/usage";
    return status_of(path.c_str()) ? read_usage(File::open(path)) : Usage();
}

void FolderStore::settle(std::uint64_t hits, std::uint64_t misses) {
    update_usage([&](Usage& usage) {
        // A total of nothing may be one that was lost.
        const bool is_unknown = usage.bytes == 0;
        usage = {usage.bytes + unsettled_bytes_.exchange(0), usage.hits + hits, usage.misses + misses};
        // To well below the limit, so that the next scan is a long way off.
        if (limit_ && (is_unknown || usage.bytes > *limit_)) evict(*limit_ - *limit_ / 8, usage);
    });
}

std::vector<FolderStore::Item> FolderStore::shrink_to(std::uint64_t size) {
    std::vector<Item> evicted;
    update_usage([&](Usage& usage) { evicted = evict(size, usage); });
    return evicted;
}

void FolderStore::create() {
    const std::scoped_lock lock(mutex_);
    make_folders(fs::path(folder_).parent_path());
    struct stat top{};
    // Results are as private as the sources that they came from.
    if (mkdir(folder_.c_str(), use_ == Use::own ? 0700 : 0777) != 0 && errno != EEXIST)
        throw_system_error(folder_, "create");
    if (stat(folder_.c_str(), &top) != 0) throw_system_error(folder_, "examine");
    for (const std::string& part : {folder_ + "/ac", folder_ + "/cas"}) {
        if (mkdir(part.c_str(), 0700) == 0) chmod(part.c_str(), top.st_mode & (S_ISGID | 0777));
    }
    file_mode_ = top.st_mode & 0666;
}

void FolderStore::update_usage(const std::function<void(Usage&)>& change) {
    create();
    const File file = File::append_to(folder_ + "/usage");
    file.lock();
    Usage usage = read_usage(file);
    change(usage);
    file.truncate(0);
    file.write(bytes_of(usage));
}

std::vector<FolderStore::Item> FolderStore::evict(std::uint64_t size, Usage& usage) const {
    constexpr std::int64_t hour_ns = 3'600'000'000'000;
    const std::int64_t now_ns =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
    std::vector<Item> objects;
    usage.bytes = 0;
    for_each_file(folder_, use_ != Use::own, [&](std::string path, const FileStatus& status) {
        // Left by a build that was killed.
        if (leaf_of(path).starts_with(temporary_mark) && status.modified_ns < now_ns - hour_ns)
            remove_file(join_path(folder_, path));
        if (!ObjectName::parse(path)) return;
        usage.bytes +=
            objects.emplace_back(Item{std::move(path), size_on_disk(status.size), status.modified_ns}).size;
    });
    std::ranges::sort(objects, {}, &Item::used_ns);
    std::size_t count = 0;
    for (; usage.bytes > size; ++count) {
        remove_file(join_path(folder_, objects[count].path));
        usage.bytes -= objects[count].size;
    }
    objects.resize(count);
    return objects;
}

}  // namespace kiln::cache
