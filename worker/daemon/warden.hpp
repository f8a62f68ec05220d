// The first process in a jail: confines itself, and then starts the others. It is a fresh run of
// kiln-worker, so that it has never held the key.
#pragma once

#include <string>
#include <string_view>

namespace kiln::worker {

constexpr std::string_view warden_option = "--warden";

[[noreturn]] void be_warden(const std::string& folder);

}  // namespace kiln::worker
