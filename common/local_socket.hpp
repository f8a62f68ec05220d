// Stream sockets between one user's processes on one machine, found by the folder that they are about. They
// leave no file behind. Only the C library is needed, so that an engine can use them too.
#pragma once

#include <string>
#include <string_view>

namespace kiln {

// These return a descriptor, which closes on exec, or -1 with errno set. `purpose` tells a folder's sockets
// apart.

// EADDRINUSE if there is a listener already.
int listen_locally(const std::string& folder, std::string_view purpose);
// Blocks. Turns other users away. Fails once the listener has been shut down.
int accept_locally(int listener);
// EACCES if the listener is another user's.
int connect_locally(const std::string& folder, std::string_view purpose);

}  // namespace kiln
