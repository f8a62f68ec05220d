// What this machine is and has, as far as this process may use it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

// One of the kernel's tables of "name: number" or "name number" lines. What is missing is zero.
class KernelTable {
public:
    explicit KernelTable(const std::string& path);

    std::uint64_t operator[](std::string_view name) const;

private:
    std::string text_;
};

// The limits of this process's control groups, in either version, and of the machine.
class Resources {
public:
    // `root` goes before /proc and /sys.
    explicit Resources(std::string root = "");

    // At most `cores`, and at least 1.
    unsigned within_cpu_quota(unsigned cores) const;
    std::uint64_t total_memory() const;
    // Counts cached files as available.
    std::uint64_t available_memory() const;
    std::uint64_t out_of_memory_kills() const;

private:
    std::string root_;
    std::vector<std::string> groups_;  // Its own, and all above them
};

// Its number, if it has no name.
std::string user_name();
// As uname gives them.
std::string host_name();
std::string machine_type();
std::string kernel_release();

constexpr unsigned highest_cpu_level = 4;
// Those of the instruction sets in the x86-64 levels up to this one that programs here may use.
std::vector<std::string> cpu_features(unsigned level = highest_cpu_level);

// The number of cores that this process may run on.
unsigned core_count();
// Keeps this thread, and all that it starts, off its first cores. Throws a UsageError if none would be left.
void leave_cores(unsigned count);

}  // namespace kiln
