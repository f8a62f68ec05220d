#include "worker/daemon/log.hpp"

#include "common/text.hpp"

#include <fmt/chrono.h>
#include <boost/json/serialize.hpp>

namespace kiln::worker {

void log(wire::Level level, std::string_view event, std::initializer_list<LogField> fields) {
    boost::json::object line = {{"time", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                                {"level", level == wire::Level::note ? "info" : wire::EnumNameLevel(level)},
                                {"event", event}};
    for (const auto& [name, value] : fields) {
        if (const auto* text = std::get_if<std::string_view>(&value)) {
            line[name] = printable(*text);
        } else {
            line[name] = std::get<std::uint64_t>(value);
        }
    }
    std::fputs((serialize(line) + '\n').c_str(), stderr);
}

}  // namespace kiln::worker
