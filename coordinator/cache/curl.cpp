#include "coordinator/cache/curl.hpp"

#include "common/error.hpp"

#include <dlfcn.h>

namespace kiln::cache {

void* Curl::find(const char* name) {
    static void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) throw Error("a cache at a URL needs libcurl.so.4 with {}", name);
    return function;
}

const Curl& curl() {
    static const Curl functions;
    return functions;
}

}  // namespace kiln::cache
