// The files that an action writes. They stay in a staging folder until someone else publishes them.
#pragma once

#include "common/file.hpp"
#include "common/wire.hpp"

#include <map>
#include <span>
#include <string>

namespace kiln::vfs {

// Whether `name` is one of `outputs`, or lies below one that is a folder.
bool is_declared_output(std::span<const std::string> outputs, std::string_view name);

struct Staging {
    std::string prefix;              // Files are created at this plus a number
    bool holds_small_files = false;  // They then have content, and no path
};

class OutputFiles {
public:
    OutputFiles(std::span<const std::string> declared, Staging staging)
        : declared_(declared),
          staging_(std::move(staging)),
          room_(staging_.holds_small_files ? wire::small_files_size : 0) {}
    OutputFiles(const OutputFiles&) = delete;
    OutputFiles& operator=(const OutputFiles&) = delete;
    // Removes the files, unless they were taken.
    ~OutputFiles();

    // These throw an Error for a name that the rule does not declare.
    void append(std::string_view path, std::string_view bytes);
    void make_executable(std::string_view path);

    // Sorted by name. The caller now owns the files.
    std::vector<wire::OutputT> take();

private:
    struct Staged {
        wire::OutputT output;
        Hasher hasher;
    };

    Staged& find(std::string_view path);
    void open(wire::OutputT& output);

    std::span<const std::string> declared_;
    Staging staging_;
    std::uint64_t room_;  // For bytes that are held
    std::size_t file_count_ = 0;
    std::map<std::string, Staged> staged_;
    File current_;  // One at a time: a folder output may have more files than there are descriptors
};

}  // namespace kiln::vfs
