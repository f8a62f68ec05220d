#include "common/shared_libraries.hpp"

#include "common/error.hpp"
#include "common/name.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

namespace kiln {

SharedLibrary dynamic_loader() {
    Dl_info loader{};
    if (dladdr(reinterpret_cast<void*>(_r_debug.r_ldbase), &loader) == 0) {
        throw Error("cannot find the dynamic loader");
    }
    return {std::string(leaf_of(loader.dli_fname)), loader.dli_fname};
}

std::vector<std::string> launcher_for(const std::string& sysroot) {
    // The usual path of the loader is an absolute link, which would lead out of the tree.
    const std::string real = std::filesystem::canonical(dynamic_loader().path);
    const std::string below_usr = real.substr(real.starts_with("/usr/") ? 4 : 0);
    const std::string places[] = {sysroot + "/usr" + below_usr, sysroot + below_usr};
    for (const std::string& loader : places) {
        if (status_of(loader.c_str()))
            return {loader, "--library-path",
                    fmt::format("{}:{}", folder_of(places[0]), folder_of(places[1]))};
    }
    return {};
}

std::vector<SharedLibrary> shared_libraries_of(const std::string& path, std::vector<std::string> launcher) {
    const SharedLibrary loader = dynamic_loader();
    if (launcher.empty()) launcher = {loader.path};
    launcher.insert(launcher.end(), {"--list", path});
    const File console = File::in_memory("loader output");
    const bool failed = Process({launcher}, console).wait() != 0;
    const std::string listing = console.read_all();
    if (failed) throw Error("{}", listing.substr(0, listing.find('\n')));

    // Lines are "\tNAME => PATH (0xADDRESS)", or "\tPATH (0xADDRESS)" if no search was needed.
    std::vector<SharedLibrary> libraries;
    for (std::string_view line : split(listing, '\n')) {
        const std::size_t address = line.rfind(" (0x");
        if (address == std::string_view::npos) continue;
        line = line.substr(1, address - 1);
        const std::size_t arrow = line.find(" => ");
        const std::string_view found = arrow == std::string_view::npos ? line : line.substr(arrow + 4);
        // What has no slash is the kernel's vDSO.
        if (found.find('/') == std::string_view::npos || leaf_of(found) == loader.name) continue;
        libraries.push_back({std::string(line.substr(0, arrow)), std::string(found)});
    }
    return libraries;
}

bool is_shadowed(const SharedLibrary& library) {
    // Given a path, the loader recognizes a file that it has loaded by its inode.
    const auto loaded = [](const std::string& name) {
        void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (handle != nullptr) dlclose(handle);
        return handle;
    };
    const void* by_name = loaded(library.name);
    return by_name != nullptr && by_name != loaded(library.path);
}

}  // namespace kiln
