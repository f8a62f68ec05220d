// Open files, mappings and locks. Every failure is an Error that names the file.
#pragma once

#include "common/stamp.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace kiln {

class File {
public:
    File() = default;
    File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
    File(File&& other) noexcept { *this = std::move(other); }
    File& operator=(File&& other) noexcept;
    ~File();

    static File open(const std::string& path);
    // Fails if the path exists. The umask applies.
    static File create(const std::string& path, unsigned mode = 0666);
    // Creates the file if needed.
    static File append_to(const std::string& path);
    static File in_memory(const std::string& label);

    explicit operator bool() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }
    const std::string& path() const { return path_; }

    FileStatus status() const;
    // Returns less than asked only at the end of the file.
    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
    // Passes on everything from `offset` to the end, a bounded piece at a time.
    void read_pieces(const std::function<void(std::string_view)>& sink, std::uint64_t offset = 0) const;
    std::string read_all() const;
    void write(std::string_view bytes) const;
    // Shares the source's blocks if the file system can do that. Returns whether it did.
    bool clone_from(const File& source) const;
    void truncate(std::uint64_t size) const;
    void sync() const;
    // Unlike the destructor, reports errors that a network file system delayed.
    void close();

    // An exclusive lock, held until the file closes. Folders can be locked too.
    bool try_lock() const;
    void lock() const;
    void unlock() const;

private:
    int descriptor_ = -1;
    std::string path_;
};

// A whole file in memory. Writes to it are private.
class Mapping {
public:
    Mapping() = default;
    explicit Mapping(const File& file);
    Mapping(Mapping&& other) noexcept { *this = std::move(other); }
    Mapping& operator=(Mapping&& other) noexcept;
    ~Mapping();

    char* data() const { return data_; }
    std::string_view bytes() const { return {data_, size_}; }
    // Takes an unmodified, page-aligned range out of resident memory until it is next used.
    void release(std::size_t offset, std::size_t size) const;

private:
    char* data_ = nullptr;
    std::size_t size_ = 0;
};

// Writes beside `path`, then renames, so that readers see the old file or the new one.
void replace_file(const std::string& path, const std::function<void(const File&)>& write);
// To a new file, to which the umask applies. The two share blocks only as copy-on-write.
void copy_file(const std::string& from, const std::string& to, unsigned mode);
// Sets the executable bit wherever the read bit is set.
void make_executable(const std::string& path);
void make_folders(const std::string& path);
// These two are silent if there is nothing to remove.
void remove_file(const std::string& path);
void remove_tree(const std::string& path);
// For an ordinary user. The largest number if it cannot be told.
std::uint64_t free_space_in(const std::string& folder);
// Nothing if it is not a link.
std::optional<std::string> read_link(const std::string& path);

}  // namespace kiln
