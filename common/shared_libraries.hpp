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

// Direct and indirect ones, less the loader. Throws an Error that names any that is missing.
std::vector<SharedLibrary> shared_libraries_of(const std::string& path);

// Whether this process has loaded another file under the library's name, which the loader would reuse.
bool is_shadowed(const SharedLibrary& library);

}  // namespace kiln
