// The list of files that Kiln has written in an output folder: the only ones that it may remove.
//
// A path is added before its file appears, so a build killed at any moment leaves nothing unlisted.
// Each entry is a 64-bit hash of the path, a 32-bit size and the path; reading stops at a damaged one.
#pragma once

#include "common/file.hpp"

#include <functional>
#include <mutex>
#include <set>
#include <string>

namespace kiln::build {

// Stands for a set of paths, to compare two cheaply.
struct PathSum {
    std::uint64_t count = 0;
    std::uint64_t hash = 0;

    void add(std::string_view path);
    bool operator==(const PathSum&) const = default;
};

class Ledger {
public:
    using Paths = std::set<std::string, std::less<>>;

    explicit Ledger(std::string path) : path_(std::move(path)) {}

    // From any thread.
    void add(std::span<const std::string> paths);

    PathSum sum(const std::function<bool(std::string_view)>& counts) const;
    Paths read() const;
    void replace(const Paths& paths);

private:
    // Returns the size of the intact part.
    std::size_t for_each(const std::function<void(std::string_view)>& visit) const;

    std::string path_;
    std::mutex mutex_;
    File file_;
};

}  // namespace kiln::build
