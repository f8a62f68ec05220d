// The kernel opens a program's interpreter itself, unseen, so it must be in place before the exec.
#pragma once

#include <optional>
#include <string>

namespace kiln::vfs {

struct ProgramHeader {
    // The path on a script's "#!" line, or an ELF program's dynamic loader.
    std::optional<std::string> interpreter;
    bool is_foreign = false;  // For 32 bits, or for another processor
};

ProgramHeader read_header(const std::string& program);

}  // namespace kiln::vfs
