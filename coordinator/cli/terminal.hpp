// The user's terminal.
#pragma once

#include "common/file.hpp"

#include <termios.h>

#include <array>
#include <thread>

namespace kiln::cli {

struct TerminalSize {
    std::size_t rows = 0;
    std::size_t columns = 0;
};

// One that can move its cursor.
bool is_terminal(int descriptor);
TerminalSize terminal_size(int descriptor);

// Lends this program's standard streams to a shell in another session. A terminal can control only one
// session, so the shell gets a new one, and this passes bytes between the two.
class LentTerminal {
public:
    LentTerminal();
    ~LentTerminal();

    std::array<int, 3> streams() const;
    // Puts the user's terminal back as it was. From any thread.
    void restore() const;

private:
    void relay(const std::stop_token& stop) const;

    File outer_;
    File inner_;
    termios modes_{};
    std::jthread relay_;
};

}  // namespace kiln::cli
