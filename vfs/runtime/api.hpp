// What stands behind the C API's runtime, and the guard that keeps exceptions from crossing it.
#pragma once

#include "vfs/runtime/loader.hpp"

#include <stdexcept>

struct kiln_runtime {  // NOLINT(readability-identifier-naming)
    // Shared with its assets, which may be released last.
    std::shared_ptr<kiln::runtime::Loader> loader = std::make_shared<kiln::runtime::Loader>();
    std::string error;
};

namespace kiln::runtime {

// Returns what `call` does, or zero if it throws.
template <class Call>
auto guarded(kiln_runtime* runtime, const Call& call) -> decltype(call(*runtime->loader)) {
    // A callback may destroy the runtime.
    const std::shared_ptr<Loader> loader = runtime->loader;
    try {
        return call(*loader);
    } catch (const std::exception& error) {
        if (!loader->is_closed()) runtime->error = error.what();
        return {};
    }
}

inline std::string required(const char* text) {
    if (text == nullptr) throw std::invalid_argument("a name or path is null");
    return text;
}

}  // namespace kiln::runtime
