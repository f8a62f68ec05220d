#include "coordinator/build/observer.hpp"

namespace kiln::build {

std::string format_log_line(const wire::LogLineT& line, bool with_level) {
    std::string text = line.file;
    if (!text.empty()) text += line.line > 0 ? fmt::format(":{}: ", line.line) : ": ";
    if (with_level && line.level != wire::Level::note)
        text += fmt::format("{}: ", wire::EnumNameLevel(line.level));
    return text + line.message;
}

}  // namespace kiln::build
