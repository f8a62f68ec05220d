#include "common/local_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace kiln {
namespace {

int fail(int descriptor, int cause) {
    close(descriptor);
    errno = cause;
    return -1;
}

// An abstract address has no permissions of its own, so both ends check the other.
bool is_own_user(int connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int open_socket(const std::string& folder, std::string_view purpose, decltype(&connect) attach) {
    struct stat status{};
    if (stat(folder.c_str(), &status) != 0) return -1;
    const std::string name = "kiln/" + std::to_string(geteuid()) + '/' + std::to_string(status.st_dev) + '/' +
                             std::to_string(status.st_ino) + '/' + std::string(purpose);
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t size =
        offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return -1;
    if (attach(descriptor, reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) != 0)
        return fail(descriptor, errno);
    return descriptor;
}

}  // namespace

int listen_locally(const std::string& folder, std::string_view purpose) {
    const int listener = open_socket(folder, purpose, bind);
    return listener < 0 || listen(listener, SOMAXCONN) == 0 ? listener : fail(listener, errno);
}

int accept_locally(int listener) {
    for (;;) {
        const int connection = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
        if (connection < 0 && errno != EINTR && errno != ECONNABORTED) return -1;
        if (connection < 0) continue;
        if (is_own_user(connection)) return connection;
        close(connection);
    }
}

int connect_locally(const std::string& folder, std::string_view purpose) {
    const int connection = open_socket(folder, purpose, connect);
    return connection < 0 || is_own_user(connection) ? connection : fail(connection, EACCES);
}

}  // namespace kiln
