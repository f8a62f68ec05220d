// The files in web/, which the build puts in the program.
#pragma once

#include <string_view>

namespace kiln::service::page {

// Empty if there is no such file.
std::string_view web_file(std::string_view name);

}  // namespace kiln::service::page
