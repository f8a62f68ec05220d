#include "common/bytes.hpp"
#include "common/error.hpp"
#include "vfs/runtime/link.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>

namespace kiln::engine {
namespace {

// A sender writes to the socket itself, which saves waking a thread. What does not fit is left to `run`.
class LocalLink final : public Link {
public:
    LocalLink(File socket, std::size_t limit) : socket_(std::move(socket)), limit_(limit) {
        if (!wake_) throw_system_error("event descriptor", "create");
    }

    std::string run(const Receiver& receive) override {
        try {
            for (;;) {
                if (wait_for_input() && !read_messages(receive)) return "the connection was lost";
            }
        } catch (const std::exception& error) {
            return error.what();
        }
    }

    void send(Message message) override {
        const std::scoped_lock lock(mutex_);
        const bool was_idle = output_.empty();
        output_.append(bytes_of(static_cast<Size>(message.size()))).append(bytes_in(message));
        if (!was_idle) return;
        flush();
        if (!output_.empty()) eventfd_write(wake_.descriptor(), 1);
    }

    void hang_up() override { shutdown(socket_.descriptor(), SHUT_RDWR); }

private:
    using Size = std::uint32_t;

    void flush() {
        const ssize_t count =
            ::send(socket_.descriptor(), output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0) {
            output_.erase(0, static_cast<std::size_t>(count));
        } else if (errno != EAGAIN && errno != EINTR) {
            output_.clear();
            hang_up();
        }
    }

    bool wait_for_input() {
        std::unique_lock lock(mutex_);
        if (!output_.empty()) flush();
        const auto events = static_cast<short>(output_.empty() ? POLLIN : POLLIN | POLLOUT);
        lock.unlock();
        pollfd watched[] = {{socket_.descriptor(), events, 0}, {wake_.descriptor(), POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watched, std::size(watched), -1)) < 0)
            throw_system_error("local socket", "wait");
        eventfd_t count = 0;
        if (watched[1].revents != 0) eventfd_read(wake_.descriptor(), &count);
        return (watched[0].revents & ~POLLOUT) != 0;
    }

    // False at the end of the stream.
    bool read_messages(const Receiver& receive) {
        const ssize_t count = recv(socket_.descriptor(), piece_.data(), piece_.size(), MSG_DONTWAIT);
        if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
        input_.append(piece_.data(), static_cast<std::size_t>(count));
        std::string_view rest = input_;
        while (rest.size() >= sizeof(Size)) {
            const auto size = load<Size>(rest.data());
            if (size > limit_) throw Error("a message of {} bytes is too big", size);
            if (rest.size() - sizeof size < size) break;
            const auto* first = reinterpret_cast<const std::uint8_t*>(rest.data()) + sizeof size;
            receive(Message(first, first + size));
            rest.remove_prefix(sizeof size + size);
        }
        input_.erase(0, input_.size() - rest.size());
        return true;
    }

    File socket_;
    const std::size_t limit_;
    File wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "event descriptor"};
    std::vector<char> piece_ = std::vector<char>(256 << 10);
    std::string input_;
    std::mutex mutex_;
    std::string output_;
};

}  // namespace

std::unique_ptr<Link> local_link(File socket, std::size_t limit) {
    return std::make_unique<LocalLink>(std::move(socket), limit);
}

}  // namespace kiln::engine
