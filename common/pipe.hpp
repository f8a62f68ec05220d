// Messages between a process and its child, over a socket pair, so that either sees the other's
// death at once.
#pragma once

#include "common/file.hpp"
#include "common/wire.hpp"

#include <array>
#include <optional>
#include <utility>

namespace kiln {

class Pipe {
public:
    explicit Pipe(File socket) : socket_(std::move(socket)) {}
    static std::pair<File, File> make_ends();

    // Does nothing if the other end is gone; the next receive says so.
    void send(wire::Message message) const;
    // Nothing once the other end is gone.
    std::optional<wire::Message> receive() const;

    // The same, for messages of another schema.
    void send_bytes(const wire::Bytes& bytes) const;
    std::optional<wire::Bytes> receive_bytes() const;

    // Copies of open files. They must not be mixed with messages that are still unread.
    using Files = std::array<File, 3>;
    void send_files(const std::array<int, 3>& descriptors) const;
    std::optional<Files> receive_files() const;

    int descriptor() const { return socket_.descriptor(); }

    // These three may be called while another thread sends or receives.
    void hang_up() const;
    void wait_for_hang_up() const { std::ignore = has_hung_up(-1); }
    bool has_hung_up(int patience_ms = 0) const;

private:
    bool receive_exactly(void* bytes, std::size_t size) const;

    File socket_;
};

}  // namespace kiln
