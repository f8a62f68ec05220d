#include "common/machine.hpp"

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"
#include "common/text.hpp"

#include <pwd.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

// glibc's header is written for C alone.
#define _Bool bool  // NOLINT(bugprone-reserved-identifier)
#include <sys/platform/x86.h>
#undef _Bool

namespace kiln {
namespace {

std::string text_or_nothing(const std::string& path) {
    try {
        return status_of(path.c_str()) ? File::open(path).read_all() : "";
    } catch (const Error&) {
        return "";
    }
}

// Zero for "max" and -1, which stand for no limit.
std::uint64_t number_in(std::string_view text) {
    return text.starts_with('-') ? 0 : std::strtoull(std::string(text).c_str(), nullptr, 10);
}

std::uint64_t first_number(const std::string& group, const char* new_name, const char* old_name) {
    return number_in(text_or_nothing(group + new_name) + text_or_nothing(group + old_name));
}

std::uint64_t memory_limit_of(const std::string& group) {
    const std::uint64_t hard = first_number(group, "/memory.max", "/memory.limit_in_bytes");
    const std::uint64_t soft = number_in(text_or_nothing(group + "/memory.high"));
    return soft != 0 && (hard == 0 || soft < hard) ? soft : hard;
}

utsname system_names() {
    utsname names{};
    uname(&names);
    return names;
}

}  // namespace

KernelTable::KernelTable(const std::string& path) : text_('\n' + text_or_nothing(path)) {}

std::uint64_t KernelTable::operator[](std::string_view name) const {
    const std::size_t line =
        std::min(text_.find(fmt::format("\n{}:", name)), text_.find(fmt::format("\n{} ", name)));
    return line == std::string::npos ? 0 : std::strtoull(&text_[line + name.size() + 2], nullptr, 10);
}

Resources::Resources(std::string root) : root_(std::move(root)) {
    const std::string membership = text_or_nothing(root_ + "/proc/self/cgroup");
    // "ID:CONTROLLERS:/PATH". In a container the path may not exist, and the mount's own root is the group.
    for (std::string_view line : split(membership, '\n')) {
        const std::size_t slash = line.find(":/");
        if (slash == std::string_view::npos) continue;
        const std::string_view controllers = line.substr(0, slash).substr(line.find(':') + 1);
        if (!controllers.empty() && controllers != "memory" && split(controllers, ',').front() != "cpu")
            continue;
        for (std::string_view path = line.substr(slash + 2);; path = folder_of(path)) {
            groups_.push_back(fmt::format("{}/sys/fs/cgroup/{}/{}", root_, controllers, path));
            if (path.empty()) break;
        }
    }
}

unsigned Resources::within_cpu_quota(unsigned cores) const {
    std::uint64_t allowed = cores;
    for (const std::string& group : groups_) {
        const std::string both = text_or_nothing(group + "/cpu.max");
        const std::uint64_t quota = first_number(group, "/cpu.max", "/cpu.cfs_quota_us");
        const std::uint64_t period = number_in(both.empty() ? text_or_nothing(group + "/cpu.cfs_period_us")
                                                            : both.substr(both.find(' ') + 1));
        if (quota != 0 && period != 0) allowed = std::min(allowed, (quota + period - 1) / period);
    }
    return static_cast<unsigned>(allowed);
}

std::uint64_t Resources::total_memory() const {
    std::uint64_t total = KernelTable(root_ + "/proc/meminfo")["MemTotal"] << 10;
    for (const std::string& group : groups_) {
        if (const std::uint64_t limit = memory_limit_of(group)) total = std::min(total, limit);
    }
    return total;
}

std::uint64_t Resources::available_memory() const {
    const KernelTable machine(root_ + "/proc/meminfo");
    std::uint64_t available = machine["MemAvailable"] << 10;
    for (const std::string& group : groups_) {
        const std::uint64_t limit = memory_limit_of(group);
        if (limit == 0 || limit > machine["MemTotal"] << 10) continue;
        const KernelTable use(group + "/memory.stat");
        const std::uint64_t cached = std::max(use["inactive_file"] + use["active_file"],
                                              use["total_inactive_file"] + use["total_active_file"]);
        const std::uint64_t used = first_number(group, "/memory.current", "/memory.usage_in_bytes");
        available = std::min(available, limit + cached - std::min(used, limit + cached));
    }
    return available;
}

std::uint64_t Resources::out_of_memory_kills() const {
    return KernelTable(root_ + "/proc/vmstat")["oom_kill"];
}

std::string user_name() {
    const passwd* entry = getpwuid(getuid());
    return entry != nullptr ? entry->pw_name : std::to_string(getuid());
}

std::string host_name() {
    return system_names().nodename;
}

std::string machine_type() {
    return system_names().machine;
}

std::string kernel_release() {
    return system_names().release;
}

std::vector<std::string> cpu_features(unsigned level) {
    struct Feature {
        unsigned level;
        unsigned index;
        const char* name;
    };
    constexpr Feature all[] = {{2, x86_cpu_CMPXCHG16B, "CMPXCHG16B"},
                               {2, x86_cpu_LAHF64_SAHF64, "LAHF"},
                               {2, x86_cpu_POPCNT, "POPCNT"},
                               {2, x86_cpu_SSE3, "SSE3"},
                               {2, x86_cpu_SSSE3, "SSSE3"},
                               {2, x86_cpu_SSE4_1, "SSE4.1"},
                               {2, x86_cpu_SSE4_2, "SSE4.2"},
                               {3, x86_cpu_AVX, "AVX"},
                               {3, x86_cpu_AVX2, "AVX2"},
                               {3, x86_cpu_BMI1, "BMI1"},
                               {3, x86_cpu_BMI2, "BMI2"},
                               {3, x86_cpu_F16C, "F16C"},
                               {3, x86_cpu_FMA, "FMA"},
                               {3, x86_cpu_LZCNT, "LZCNT"},
                               {3, x86_cpu_MOVBE, "MOVBE"},
                               {4, x86_cpu_AVX512F, "AVX512F"},
                               {4, x86_cpu_AVX512BW, "AVX512BW"},
                               {4, x86_cpu_AVX512CD, "AVX512CD"},
                               {4, x86_cpu_AVX512DQ, "AVX512DQ"},
                               {4, x86_cpu_AVX512VL, "AVX512VL"}};
    std::vector<std::string> names;
    for (const Feature& feature : all) {
        if (feature.level <= level && x86_cpu_active(feature.index)) names.emplace_back(feature.name);
    }
    return names;
}

unsigned core_count() {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return std::thread::hardware_concurrency();
    return static_cast<unsigned>(CPU_COUNT(&cores));
}

void leave_cores(unsigned count) {
    if (count == 0) return;
    if (count >= core_count())
        throw UsageError("keeping {} of {} cores would leave none", count, core_count());
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) throw_system_error("the cores", "list");
    for (std::size_t core = 0; count > 0; ++core) {
        if (CPU_ISSET(core, &cores)) --count;
        CPU_CLR(core, &cores);
    }
    if (sched_setaffinity(0, sizeof cores, &cores) != 0) throw_system_error("the cores", "choose");
}

}  // namespace kiln
