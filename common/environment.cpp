#include "common/environment.hpp"

#include <unistd.h>

namespace kiln {

std::optional<std::string> user_variable(std::string_view name) {
    for (char** entry = user_environment(); *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (text.starts_with(name) && text.substr(name.size()).starts_with('='))
            return std::string(text.substr(name.size() + 1));
    }
    return std::nullopt;
}

char** user_environment() {
    static char** const original = environ;
    return original;
}

void use_fixed_environment() {
    static const char* fixed[] = {"LANG=C.UTF-8", "TZ=UTC", nullptr};
    user_environment();
    environ = const_cast<char**>(fixed);
}

}  // namespace kiln
