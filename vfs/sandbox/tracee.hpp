// A tool's thread, stopped as it enters a system call. All that is particular to x86-64 is here and in
// the table of calls.
#pragma once

#include <sys/user.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kiln::vfs {

class Tracee {
public:
    // The registers that a changed call must seem to have left, once it returns.
    struct Restoration {
        user_regs_struct registers;
        std::optional<long> result;

        void apply(int thread) const;
    };

    // Nothing if the thread has been killed meanwhile.
    static std::optional<Tracee> stopped(int thread);

    int thread() const { return thread_; }
    long number() const { return static_cast<long>(original_.orig_rax); }
    std::uint64_t argument(int position) const;
    int integer(int position) const { return static_cast<int>(argument(position)); }

    // These fail for a bad address, and text also if it is longer than any path.
    std::optional<std::string> read_text(std::uint64_t address) const;
    bool read(std::uint64_t address, std::span<char> buffer) const;
    bool write(std::uint64_t address, std::string_view bytes) const;

    // Skips the call. A failure is a negative errno.
    void answer(long result);
    // Makes the call with another path, which goes on the thread's stack.
    void set_path(int position, const std::string& path);
    // Moves the descriptor in the first argument to the offset instead, and returns the result.
    void seek_instead(std::uint64_t offset, long result);

    // Just after an exec, in which the kernel has made a script's path one of the first arguments.
    void strip_from_script_path(std::string_view prefix) const;

    // Writes the changes. Call once, before the thread goes on.
    std::optional<Restoration> commit();

private:
    explicit Tracee(int thread) : thread_(thread) {}

    int thread_;
    user_regs_struct original_{};
    user_regs_struct registers_{};
    std::uint64_t stack_used_ = 0;
    std::optional<long> result_;
    enum class Change { none, skipped, altered } change_ = Change::none;
};

}  // namespace kiln::vfs
