#include "vfs/sandbox/tracee.hpp"

#include "common/bytes.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace kiln::vfs {
namespace {

constexpr std::array argument_registers = {&user_regs_struct::rdi, &user_regs_struct::rsi,
                                           &user_regs_struct::rdx, &user_regs_struct::r10,
                                           &user_regs_struct::r8,  &user_regs_struct::r9};
constexpr std::uint64_t page_size = 4096;
// Below the stack pointer, but the thread's to use.
constexpr std::uint64_t red_zone = 128;

auto argument_register(int position) {
    return argument_registers.at(static_cast<std::size_t>(position));
}

}  // namespace

void Tracee::Restoration::apply(int thread) const {
    user_regs_struct now{};
    if (ptrace(PTRACE_GETREGS, thread, nullptr, &now) != 0) return;
    user_regs_struct restored = registers;
    restored.rax = result ? static_cast<std::uint64_t>(*result) : now.rax;
    ptrace(PTRACE_SETREGS, thread, nullptr, &restored);
}

std::optional<Tracee> Tracee::stopped(int thread) {
    Tracee tracee(thread);
    if (ptrace(PTRACE_GETREGS, thread, nullptr, &tracee.original_) != 0) return std::nullopt;
    tracee.registers_ = tracee.original_;
    return tracee;
}

std::uint64_t Tracee::argument(int position) const {
    return original_.*argument_register(position);
}

std::optional<std::string> Tracee::read_text(std::uint64_t address) const {
    std::string text;
    // A little at a time, since the next page may not exist.
    for (std::array<char, 256> piece{}; text.size() < PATH_MAX;) {
        const std::size_t size = std::min<std::uint64_t>(piece.size(), page_size - address % page_size);
        if (!read(address, {piece.data(), size})) break;
        const std::string_view got(piece.data(), size);
        const std::size_t end = got.find('\0');
        text += got.substr(0, end);
        if (end != std::string_view::npos) return text;
        address += size;
    }
    return std::nullopt;
}

bool Tracee::read(std::uint64_t address, std::span<char> buffer) const {
    const iovec ours{buffer.data(), buffer.size()};
    const iovec theirs{reinterpret_cast<void*>(address), buffer.size()};
    return process_vm_readv(thread_, &ours, 1, &theirs, 1, 0) == std::ssize(buffer);
}

bool Tracee::write(std::uint64_t address, std::string_view bytes) const {
    const iovec ours{const_cast<char*>(bytes.data()), bytes.size()};
    const iovec theirs{reinterpret_cast<void*>(address), bytes.size()};
    return process_vm_writev(thread_, &ours, 1, &theirs, 1, 0) == std::ssize(bytes);
}

void Tracee::answer(long result) {
    registers_ = original_;
    registers_.orig_rax = ~0ULL;
    registers_.rax = static_cast<std::uint64_t>(result);
    change_ = Change::skipped;
}

void Tracee::set_path(int position, const std::string& path) {
    if (change_ == Change::skipped) return;
    stack_used_ += path.size() + 1;
    const std::uint64_t address = original_.rsp - red_zone - stack_used_;
    if (!write(address, {path.c_str(), path.size() + 1})) return answer(-ENOMEM);
    registers_.*argument_register(position) = address;
    change_ = Change::altered;
}

void Tracee::seek_instead(std::uint64_t offset, long result) {
    registers_.orig_rax = SYS_lseek;
    registers_.*argument_register(1) = offset;
    registers_.*argument_register(2) = SEEK_SET;
    result_ = result;
    change_ = Change::altered;
}

void Tracee::strip_from_script_path(std::string_view prefix) const {
    // The stack starts with the count of arguments, and their addresses.
    std::array<std::uint64_t, 4> words{};
    if (!read(original_.rsp, {reinterpret_cast<char*>(words.data()), sizeof words})) return;
    for (std::size_t i = 1; i < words.size() && i <= words.front(); ++i) {
        if (read_text(words.at(i)).value_or("").starts_with(std::string(prefix) + '/'))
            words.at(i) += prefix.size();
    }
    write(original_.rsp, bytes_of(words));
}

std::optional<Tracee::Restoration> Tracee::commit() {
    if (change_ != Change::none) ptrace(PTRACE_SETREGS, thread_, nullptr, &registers_);
    if (change_ != Change::altered) return std::nullopt;
    return Restoration{original_, result_};
}

}  // namespace kiln::vfs
