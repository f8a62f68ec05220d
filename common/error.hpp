// The exceptions that stop a command or an operation. A failed action is a value, not one of these.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace kiln {

class Error : public std::runtime_error {
public:
    template <class... Arguments>
    explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

// Bad usage or a bad project file: exit status 2.
class UsageError : public Error {
public:
    using Error::Error;
};

[[noreturn]] inline void throw_system_error(std::string_view subject, std::string_view verb,
                                            int code = errno) {
    throw Error("{}: cannot {}: {}", subject, verb, std::generic_category().message(code));
}

}  // namespace kiln
