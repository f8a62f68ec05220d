// Confines a process to a folder where there are no namespaces to do it with.
#pragma once

#include <string>

namespace kiln::vfs {

// For good, and for all descendants: they may read and run what is in the one folder, change what is in the
// other, and besides use only /proc and the harmless devices. Returns false if the kernel cannot do that.
// The process must have given up gaining privileges.
bool lock_into(const std::string& readable, const std::string& writable);

}  // namespace kiln::vfs
