// Where things are in a tool's world, which is the same on every machine.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kiln::vfs {

constexpr std::string_view project_path = "/project";
constexpr std::string_view home_path = "/kiln/home";
constexpr std::string_view runtime_dependencies_path = "/kiln/runtime-dependencies";
constexpr std::string_view library_cache_path = "/etc/ld.so.cache";

constexpr std::array<const char*, 5> harmless_devices = {"/dev/full", "/dev/null", "/dev/random",
                                                         "/dev/urandom", "/dev/zero"};

// Nobody's, which is also what a user namespace shows for every other owner.
constexpr unsigned tool_user = 65534;
// The start of 2000: zip files cannot hold a time before 1980.
constexpr std::int64_t fixed_time_ns = 946'684'800'000'000'000;

// Part of every tool's key. Raise it when a tool could tell that its world has changed.
constexpr std::uint32_t tool_world_version = 1;

constexpr std::string_view namespace_remedy =
    "To allow user namespaces: on Ubuntu, install Kiln's AppArmor profile or set the sysctl "
    "kernel.apparmor_restrict_unprivileged_userns=0; in Docker, --security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined; elsewhere, raise the sysctl user.max_user_namespaces";

enum class Reach {
    none,
    on_the_way,     // A folder above a root. It shows only what leads there
    system_folder,  // Only what anyone may read
    tool_root,
};

// How much a tool may know of an absolute path outside the project.
Reach reach_of(std::string_view path, std::span<const std::string> roots);

// "/a/b" gives "/a", and "/a" gives "/".
std::string_view parent_of(std::string_view path);

}  // namespace kiln::vfs
