#include "vfs/sandbox/interpreter.hpp"

#include "common/bytes.hpp"
#include "common/file.hpp"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <climits>

namespace kiln::vfs {

ProgramHeader read_header(const std::string& program) {
    const File file(open(program.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), program);
    if (!file) return {};
    const auto read = [&](std::uint64_t offset, std::size_t size) {
        std::string bytes(size, '\0');
        bytes.resize(offset < INT64_MAX / 2 ? file.read_at(offset, bytes) : 0);
        return bytes;
    };
    // As much as the kernel looks at.
    const std::string start = read(0, 256);
    if (start.starts_with("#!")) {
        const std::size_t begin = std::min(start.find_first_not_of(" \t", 2), start.size());
        return {start.substr(begin, start.find_first_of(std::string_view(" \t\n\0", 4), begin) - begin)};
    }
    if (start.size() < sizeof(Elf64_Ehdr) || !start.starts_with(ELFMAG)) return {};
    const auto header = load<Elf64_Ehdr>(start.data());
    if (start[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) return {.is_foreign = true};
    const std::string table = read(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    for (std::size_t at = 0; at + sizeof(Elf64_Phdr) <= table.size(); at += sizeof(Elf64_Phdr)) {
        const auto segment = load<Elf64_Phdr>(table.data() + at);
        if (segment.p_type != PT_INTERP) continue;
        const std::string path = read(segment.p_offset, std::min<std::size_t>(segment.p_filesz, PATH_MAX));
        return {path.substr(0, path.find('\0'))};
    }
    return {};
}

}  // namespace kiln::vfs
