#include "coordinator/service/page/timeline.hpp"

#include "coordinator/service/page/call.hpp"

namespace kiln::service::page {
namespace {

constexpr std::size_t max_spans = 2000;
constexpr std::size_t max_machines = 500;

}  // namespace

void Timeline::add(build::ActionName action, std::string_view worker, Time start, Time end) {
    auto found = machines_.find(worker);
    if (found == machines_.end())
        found = machines_.try_emplace(std::string(machines_.size() < max_machines ? worker : "others")).first;
    Machine& machine = found->second;
    ++machine.actions;
    end_ = std::max(end_, end);
    while (end_ / step_ >= std::ssize(machine.busy)) widen_steps();
    for (auto i = start / step_; i <= end / step_; ++i)
        machine.busy.at(static_cast<std::size_t>(i)) +=
            std::min(end, step_ * (i + 1)) - std::max(start, step_ * i);

    if (longest_.size() == max_spans) {
        if (end - start <= longest_.front().duration) return;
        std::ranges::pop_heap(longest_, std::greater(), &Span::duration);
        longest_.pop_back();
    }
    longest_.push_back(
        {end - start, start, &machine, std::string(action.platform), std::string(action.name)});
    std::ranges::push_heap(longest_, std::greater(), &Span::duration);
}

void Timeline::widen_steps() {
    step_ *= 2;
    for (auto& [name, machine] : machines_) {
        for (std::size_t i = 0; i < step_count; ++i)
            machine.busy[i] = i < step_count / 2 ? machine.busy[2 * i] + machine.busy[2 * i + 1] : Time();
    }
}

void Timeline::mark_failed(build::ActionName action) {
    for (Span& span : longest_) {
        if (span.name == action.name && span.platform == action.platform) span.has_failed = true;
    }
}

json::object Timeline::to_json() const {
    std::map<const Machine*, json::array> spans;
    for (const Span& span : longest_) {
        spans[span.machine].push_back(json::object{{"name", escaped(span.name)},
                                                   {"platform", escaped(span.platform)},
                                                   {"start_us", span.start.count()},
                                                   {"duration_us", span.duration.count()},
                                                   {"failed", span.has_failed}});
    }
    json::array machines;
    for (const auto& [worker, machine] : machines_) {
        json::array busy;
        for (const Time time : std::span(machine.busy).first(static_cast<std::size_t>(end_ / step_) + 1))
            busy.emplace_back(time.count());
        machines.push_back(json::object{{"worker", escaped(worker)},
                                        {"actions", machine.actions},
                                        {"busy_us", std::move(busy)},
                                        {"spans", std::move(spans[&machine])}});
    }
    return {{"end_us", end_.count()}, {"step_us", step_.count()}, {"machines", std::move(machines)}};
}

}  // namespace kiln::service::page
