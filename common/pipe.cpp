#include "common/pipe.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

namespace kiln {
namespace {

// One byte, with three descriptors.
struct Parcel {
    char byte = 0;
    iovec part{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(3 * sizeof(int))]{};
    msghdr header{
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    cmsghdr& rights = *reinterpret_cast<cmsghdr*>(control);
};

}  // namespace

std::pair<File, File> Pipe::make_ends() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        throw_system_error("socket pair", "create");
    return {File(ends[0], "socket pair"), File(ends[1], "socket pair")};
}

void Pipe::send(wire::Message message) const {
    send_bytes(wire::seal(std::move(message)));
}

std::optional<wire::Message> Pipe::receive() const {
    const std::optional<wire::Bytes> bytes = receive_bytes();
    return bytes ? std::optional(wire::unseal(*bytes).body) : std::nullopt;
}

void Pipe::send_bytes(const wire::Bytes& bytes) const {
    const std::string frame = std::string(bytes_of(std::uint64_t{bytes.size()})).append(bytes_in(bytes));
    for (std::string_view rest = frame; !rest.empty();) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(::send(socket_.descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL));
        if (count < 0) return;
        rest.remove_prefix(static_cast<std::size_t>(count));
    }
}

std::optional<wire::Bytes> Pipe::receive_bytes() const {
    std::uint64_t size = 0;
    if (!receive_exactly(&size, sizeof size)) return std::nullopt;
    if (size > wire::max_message_size) throw Error("a message of {} bytes is too big", size);
    wire::Bytes bytes(size);
    if (!receive_exactly(bytes.data(), size)) return std::nullopt;
    return bytes;
}

void Pipe::send_files(const std::array<int, 3>& descriptors) const {
    Parcel parcel;
    parcel.rights.cmsg_len = CMSG_LEN(sizeof descriptors);
    parcel.rights.cmsg_level = SOL_SOCKET;
    parcel.rights.cmsg_type = SCM_RIGHTS;
    std::memcpy(parcel.control + CMSG_LEN(0), descriptors.data(), sizeof descriptors);
    if (TEMP_FAILURE_RETRY(sendmsg(socket_.descriptor(), &parcel.header, MSG_NOSIGNAL)) < 0)
        throw_system_error("open files", "pass on");
}

std::optional<Pipe::Files> Pipe::receive_files() const {
    Parcel parcel;
    if (TEMP_FAILURE_RETRY(recvmsg(socket_.descriptor(), &parcel.header, MSG_CMSG_CLOEXEC)) <= 0 ||
        parcel.rights.cmsg_len != CMSG_LEN(3 * sizeof(int)))
        return std::nullopt;
    Files files;
    for (std::size_t i = 0; i < files.size(); ++i)
        files[i] = File(load<int>(parcel.control + CMSG_LEN(i * sizeof(int))), "a passed file");
    return files;
}

void Pipe::hang_up() const {
    shutdown(socket_.descriptor(), SHUT_RDWR);
}

bool Pipe::has_hung_up(int patience_ms) const {
    pollfd watched{.fd = socket_.descriptor(), .events = POLLRDHUP, .revents = 0};
    return TEMP_FAILURE_RETRY(poll(&watched, 1, patience_ms)) > 0;
}

bool Pipe::receive_exactly(void* bytes, std::size_t size) const {
    for (std::size_t done = 0; done < size;) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(recv(socket_.descriptor(), static_cast<char*>(bytes) + done, size - done, 0));
        if (count <= 0) return false;
        done += static_cast<std::size_t>(count);
    }
    return true;
}

}  // namespace kiln
