#include "coordinator/cli/terminal.hpp"

#include "common/environment.hpp"
#include "common/error.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <unistd.h>

namespace kiln::cli {
namespace {

bool pass_on(int from, int to) {
    char buffer[4096];
    const ssize_t count = read(from, buffer, sizeof buffer);
    return count > 0 && write(to, buffer, static_cast<std::size_t>(count)) == count;
}

}  // namespace

LentTerminal::LentTerminal() {
    if (isatty(STDOUT_FILENO) == 0 || tcgetattr(STDIN_FILENO, &modes_) != 0) return;
    int outer = -1;
    int inner = -1;
    if (openpty(&outer, &inner, nullptr, &modes_, nullptr) != 0) throw_system_error("a terminal", "create");
    outer_ = File(outer, "terminal");
    inner_ = File(inner, "terminal");
    relay_ = std::jthread([this](const std::stop_token& stop) { relay(stop); });
}

LentTerminal::~LentTerminal() {
    relay_ = {};
    restore();
}

std::array<int, 3> LentTerminal::streams() const {
    if (!inner_) return {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    return {inner_.descriptor(), inner_.descriptor(), inner_.descriptor()};
}

void LentTerminal::restore() const {
    if (inner_) tcsetattr(STDIN_FILENO, TCSADRAIN, &modes_);
}

void LentTerminal::relay(const std::stop_token& stop) const {
    constexpr int poll_ms = 50;
    // The keyboard is left alone until the shell first speaks, so that Ctrl-C can stop what is built before.
    pollfd watched[] = {{outer_.descriptor(), POLLIN, 0}, {-1, POLLIN, 0}};
    for (bool has_spoken = false;;) {
        winsize size{};
        if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) ioctl(outer_.descriptor(), TIOCSWINSZ, &size);
        const bool is_last = stop.stop_requested();
        poll(watched, 2, is_last ? 0 : poll_ms);
        if (watched[0].revents != 0 && !std::exchange(has_spoken, true)) {
            termios raw = modes_;
            cfmakeraw(&raw);
            raw.c_oflag = modes_.c_oflag;  // For Kiln's own messages
            tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
            watched[1].fd = STDIN_FILENO;
        }
        const bool has_passed = watched[0].revents != 0 && pass_on(outer_.descriptor(), STDOUT_FILENO);
        if (is_last && !has_passed) return;
        if (watched[1].revents != 0 && !pass_on(STDIN_FILENO, outer_.descriptor())) watched[1].fd = -1;
    }
}

bool is_terminal(int descriptor) {
    return isatty(descriptor) != 0 && user_variable("TERM") != "dumb";
}

TerminalSize terminal_size(int descriptor) {
    winsize size{};
    ioctl(descriptor, TIOCGWINSZ, &size);
    return {size.ws_row > 0 ? size.ws_row : 24U, size.ws_col > 0 ? size.ws_col : 80U};
}

}  // namespace kiln::cli
