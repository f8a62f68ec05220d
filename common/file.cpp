#include "common/file.hpp"

#include "common/error.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <memory>

namespace kiln {
namespace {

File open_with(const std::string& path, int flags, unsigned mode, std::string_view verb) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
    if (descriptor < 0) throw_system_error(path, verb);
    return {descriptor, path};
}

}  // namespace

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
}

File::~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const std::string& path) {
    // Without O_NONBLOCK, a pipe in a file's place would hang the build.
    return open_with(path, O_RDONLY | O_NONBLOCK, 0, "open");
}

File File::create(const std::string& path, unsigned mode) {
    return open_with(path, O_RDWR | O_CREAT | O_EXCL, mode, "create");
}

File File::append_to(const std::string& path) {
    return open_with(path, O_RDWR | O_CREAT | O_APPEND, 0666, "write");
}

File File::in_memory(const std::string& label) {
    File file(memfd_create(label.c_str(), MFD_CLOEXEC), label);
    if (!file || fcntl(file.descriptor(), F_SETFL, O_APPEND) != 0) throw_system_error(label, "create");
    return file;
}

FileStatus File::status() const {
    struct stat raw{};
    if (fstat(descriptor_, &raw) != 0) throw_system_error(path_, "examine");
    return FileStatus::from(raw);
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
    std::size_t done = 0;
    while (done < buffer.size()) {
        const ssize_t count = TEMP_FAILURE_RETRY(pread(
            descriptor_, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done)));
        if (count < 0) throw_system_error(path_, "read");
        if (count == 0) break;
        done += static_cast<std::size_t>(count);
    }
    return done;
}

void File::read_pieces(const std::function<void(std::string_view)>& sink, std::uint64_t offset) const {
    constexpr std::size_t piece_size = 120 * 1024;  // Below the size at which malloc maps fresh pages.
    const auto buffer = std::make_unique_for_overwrite<char[]>(piece_size);
    for (std::size_t count = piece_size; count == piece_size; offset += count) {
        count = read_at(offset, {buffer.get(), piece_size});
        sink({buffer.get(), count});
    }
}

std::string File::read_all() const {
    std::string bytes;
    read_pieces([&](std::string_view piece) { bytes += piece; });
    return bytes;
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
        if (count < 0) throw_system_error(path_, "write");
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

bool File::clone_from(const File& source) const {
    return ioctl(descriptor_, FICLONE, source.descriptor_) == 0;
}

void File::truncate(std::uint64_t size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw_system_error(path_, "truncate");
}

void File::sync() const {
    if (fdatasync(descriptor_) != 0) throw_system_error(path_, "write");
}

void File::close() {
    if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) throw_system_error(path_, "write");
}

bool File::try_lock() const {
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) throw_system_error(path_, "lock");
    return false;
}

void File::unlock() const {
    flock(descriptor_, LOCK_UN);
}

void File::lock() const {
    if (TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) != 0) throw_system_error(path_, "lock");
}

Mapping::Mapping(const File& file) : size_(file.status().size) {
    if (size_ == 0) return;
    void* data = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.descriptor(), 0);
    if (data == MAP_FAILED) throw_system_error(file.path(), "map");
    data_ = static_cast<char*>(data);
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
}

Mapping::~Mapping() {
    if (data_ != nullptr) munmap(data_, size_);
}

void Mapping::release(std::size_t offset, std::size_t size) const {
    madvise(data_ + offset, size, MADV_DONTNEED);
}

void replace_file(const std::string& path, const std::function<void(const File&)>& write) {
    // Callers hold the folder's lock, so a fixed name is safe, and a crash leaves at most one.
    const std::string temporary = path + ".new";
    remove_file(temporary);
    try {
        const File file = File::create(temporary);
        write(file);
        file.sync();
        if (rename(temporary.c_str(), path.c_str()) != 0) throw_system_error(path, "replace");
    } catch (...) {
        unlink(temporary.c_str());
        throw;
    }
}

void copy_file(const std::string& from, const std::string& to, unsigned mode) {
    const File source = File::open(from);
    File copy = File::create(to, mode);
    if (!copy.clone_from(source)) source.read_pieces([&](std::string_view piece) { copy.write(piece); });
    copy.close();
}

void make_executable(const std::string& path) {
    struct stat raw{};
    if (stat(path.c_str(), &raw) != 0 || chmod(path.c_str(), raw.st_mode | (raw.st_mode & 0444) >> 2) != 0) {
        throw_system_error(path, "make executable");
    }
}

void make_folders(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error) throw_system_error(path, "create the folder", error.value());
}

void remove_file(const std::string& path) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR && errno != EISDIR) {
        throw_system_error(path, "remove");
    }
}

void remove_tree(const std::string& path) {
    namespace fs = std::filesystem;
    if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) return;
    std::error_code error;
    fs::remove_all(path, error);
    if (error == std::errc::permission_denied) {
        // A tool may have left folders that their owner cannot enter or change.
        chmod(path.c_str(), 0700);
        for (fs::recursive_directory_iterator entry(path, error); entry != end(entry);
             entry.increment(error)) {
            if (!entry->is_symlink(error) && entry->is_directory(error)) chmod(entry->path().c_str(), 0700);
        }
        fs::remove_all(path, error);
    }
    if (error) throw_system_error(path, "remove", error.value());
}

std::uint64_t free_space_in(const std::string& folder) {
    std::error_code unknown;
    return std::filesystem::space(folder, unknown).available;
}

std::optional<std::string> read_link(const std::string& path) {
    char target[PATH_MAX];
    const ssize_t size = readlink(path.c_str(), target, sizeof target);
    if (size < 0) return std::nullopt;
    return std::string(target, static_cast<std::size_t>(size));
}

}  // namespace kiln
