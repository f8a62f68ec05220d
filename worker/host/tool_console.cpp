#include "worker/host/tool_console.hpp"

#include "common/error.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace kiln::worker {
namespace {

constexpr std::size_t start_size = 768 << 10;
constexpr std::size_t end_size = 256 << 10;

}  // namespace

ToolConsole::ToolConsole() : stop_(eventfd(0, EFD_CLOEXEC), "event") {
    int ends[2];
    if (!stop_ || pipe2(ends, O_CLOEXEC) != 0) throw_system_error("a pipe", "create");
    read_end_ = File(ends[0], "pipe");
    write_end_ = File(ends[1], "pipe");
    fcntl(read_end_.descriptor(), F_SETFL, O_NONBLOCK);
    reader_ = std::jthread([this] {
        pollfd watched[] = {{read_end_.descriptor(), POLLIN, 0}, {stop_.descriptor(), POLLIN, 0}};
        while (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0 && watched[1].revents == 0) {
            const std::scoped_lock lock(mutex_);
            read_some();
        }
    });
}

ToolConsole::~ToolConsole() {
    eventfd_write(stop_.descriptor(), 1);
}

std::string ToolConsole::take() {
    const std::scoped_lock lock(mutex_);
    while (read_some()) {
    }
    // A tool may have made its end non-blocking, and the next shares it.
    fcntl(write_end_.descriptor(), F_SETFL, 0);
    std::string text = std::exchange(start_, {});
    if (const std::uint64_t total = std::exchange(total_, 0); total > start_size + end_size) {
        text += fmt::format("\n(output past 1 MiB is cut: {} bytes are left out here)\n",
                            total - start_size - end_size);
        end_.erase(0, end_.size() - end_size);
    }
    text += std::exchange(end_, {});
    while (text.ends_with('\n')) text.pop_back();
    return text;
}

bool ToolConsole::read_some() {
    char buffer[65536];
    const ssize_t count = read(read_end_.descriptor(), buffer, sizeof buffer);
    if (count <= 0) return false;
    const std::string_view piece(buffer, static_cast<std::size_t>(count));
    const std::size_t fitting = std::min(piece.size(), start_size - start_.size());
    start_ += piece.substr(0, fitting);
    end_ += piece.substr(fitting);
    if (end_.size() > 2 * end_size) end_.erase(0, end_.size() - end_size);
    total_ += piece.size();
    return true;
}

}  // namespace kiln::worker
