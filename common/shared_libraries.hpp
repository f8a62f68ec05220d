// Finds the shared libraries that a program or plugin loads, by asking the dynamic loader.
#pragma once

#include <string>
#include <vector>

namespace kiln {

struct SharedLibrary {
    std::string name;  // As the loader looks for it; a path if it was linked by path
    std::string path;
};

// The dynamic loader of the running program.
SharedLibrary dynamic_loader();

// The start of a command that runs a program on the loader and libraries of another system's tree, where
// it has them. Empty if it has no loader.
std::vector<std::string> launcher_for(const std::string& sysroot);

// Direct and indirect ones, less the loader. Throws an Error that names any that is missing.
std::vector<SharedLibrary> shared_libraries_of(const std::string& path,
                                               std::vector<std::string> launcher = {});

// Whether this process has loaded another file under the library's name, which the loader would reuse.
bool is_shadowed(const SharedLibrary& library);

}  // namespace kiln
