#include "coordinator/trace/trace_file.hpp"

#include "common/text.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <map>

namespace kiln::trace {
namespace {

std::string quoted(std::string_view text) {
    return boost::json::serialize(boost::json::string_view(printable(text)));
}

// The format knows only processes and threads, so places become the first and rows the second.
class Writer {
public:
    Writer(const File& file, Clock::time_point origin) : file_(file), origin_(origin) {}

    void add(const Event& event) {
        const auto [entry, is_new] = places_.try_emplace(event.place, Place{places_.size() + 1});
        Place& place = entry->second;
        if (is_new) name("process_name", place.number, 0, event.place.empty() ? "kiln" : event.place);
        const std::size_t row = row_for(place, event);
        slice(place.number, row, event.stage, event.subject.empty() ? event.stage.name : event.subject,
              event.bytes);
        for (const Stage& part : event.parts) slice(place.number, row, part, part.name, 0);
        if (text_.size() > (1 << 20)) file_.write(std::exchange(text_, {}));
    }

    void finish() { file_.write(text_ + "\n]}\n"); }

private:
    struct Row {
        std::size_t number = 0;
        Clock::time_point busy_until;
    };
    struct Place {
        std::size_t number = 0;
        std::map<std::string, std::vector<Row>> lanes;
    };

    std::size_t row_for(Place& place, const Event& event) {
        const bool is_thread = event.lane == nullptr;
        const std::string lane = is_thread ? fmt::format("thread {}", event.thread) : event.lane;
        std::vector<Row>& rows = place.lanes[lane];
        auto row = std::ranges::find_if(
            rows, [&](const Row& each) { return is_thread || each.busy_until <= event.stage.begin; });
        if (row == rows.end()) {
            row = rows.insert(row, {++row_count_});
            name("thread_name", place.number, row->number,
                 is_thread ? lane : fmt::format("{} {}", lane, rows.size()));
        }
        row->busy_until = event.stage.end;
        return row->number;
    }

    void name(std::string_view what, std::size_t place, std::size_t row, std::string_view text) {
        text_ += fmt::format(R"({}{{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})",
                             separator(), what, place, row, quoted(text));
    }

    void slice(std::size_t place, std::size_t row, const Stage& stage, std::string_view title,
               std::uint64_t bytes) {
        // Whole microseconds, since rounding a fraction could make one slice stick out of another.
        const auto at = [&](Clock::time_point time) {
            return (time - origin_) / std::chrono::microseconds(1);
        };
        text_ += fmt::format(R"({}{{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{}{}}})",
                             separator(), stage.name, quoted(title), place, row, at(stage.begin),
                             at(stage.end) - at(stage.begin),
                             bytes == 0 ? "" : fmt::format(R"(,"args":{{"bytes":{}}})", bytes));
    }

    const char* separator() { return std::exchange(is_first_, false) ? "\n" : ",\n"; }

    const File& file_;
    Clock::time_point origin_;
    std::string text_ = R"({"traceEvents":[)";
    bool is_first_ = true;
    std::map<std::string, Place> places_;
    // Above every place's number, since a thread with its process's id is taken for the main one.
    std::size_t row_count_ = 100'000;
};

}  // namespace

void write_trace(const File& file, std::vector<Event> events) {
    std::ranges::sort(events, {}, [](const Event& event) {
        return std::pair(event.stage.begin, event.stage.begin - event.stage.end);
    });
    Writer writer(file, events.empty() ? Clock::time_point() : events.front().stage.begin);
    for (const Event& event : events) writer.add(event);
    writer.finish();
}

}  // namespace kiln::trace
