#include "processors/animation/notes.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>

namespace kiln::processors::animation {

Notes::Notes(const sdk::Reader& context) : context_(context) {
    const std::string name = sdk::replace_extension(context.input(), ".anim.json");
    if (!context.exists(name)) return;
    root_ = sdk::Json::read(context, name);
    root_->allow_only({"clip", "events", "skeleton"}, "a model's animation file");
}

std::string Notes::skeleton(std::string_view setting) const {
    if (const sdk::Json* given = find("skeleton")) return given->reference(".skel");
    return setting.empty() ? "" : context_.resolve(setting, {context_.input()});
}

sdk::Location Notes::skeleton_place() const {
    const sdk::Json* given = find("skeleton");
    return given != nullptr ? given->where() : sdk::Location{};
}

std::string Notes::clip() const {
    const sdk::Json* given = find("clip");
    return given != nullptr ? given->text() : "";
}

std::vector<Event> Notes::events_of(const model::Clip& clip, std::span<const model::Clip> all,
                                    const sdk::CookedExtensions& extensions) const {
    const sdk::Json* list = find("events");
    if (list == nullptr) return {};
    std::multimap<double, Event> by_time;
    sdk::check_each(list->items(), [&](const sdk::Json& item) {
        item.allow_only({"asset", "clip", "name", "time"}, "an event");
        if (const sdk::Json* name = item.find("clip")) {
            const model::Clip* owner = find_clip(all, name->text());
            if (owner == nullptr) name->fail(fmt::format("must be one of {}", list_clips(all)));
            if (owner != &clip) return;
        }
        const sdk::Json& time = item.at("time");
        // People round a clip's length.
        if (time.number(0) > clip.duration + 0.005)
            time.fail(fmt::format("is after the end of '{}', at {:.3f} s", clip.name, clip.duration));
        const sdk::Json* asset = item.find("asset");
        Event event{std::min(time.number(), clip.duration), item.at("name").text(),
                    asset != nullptr ? asset->asset(extensions) : ""};
        by_time.emplace(time.number(), std::move(event));
    });
    std::vector<Event> events;
    events.reserve(by_time.size());
    for (auto& [time, event] : by_time) events.push_back(std::move(event));
    return events;
}

const model::Clip* find_clip(std::span<const model::Clip> clips, std::string_view name) {
    auto found = std::ranges::find(clips, name, &model::Clip::name);
    if (found == clips.end()) {
        found = std::ranges::find_if(
            clips, [&](const model::Clip& clip) { return clip.name.ends_with(fmt::format("|{}", name)); });
    }
    return found == clips.end() ? nullptr : &*found;
}

std::string list_clips(std::span<const model::Clip> clips) {
    std::string list;
    for (const model::Clip& clip : clips) list += fmt::format("{}'{}'", list.empty() ? "" : ", ", clip.name);
    return list;
}

}  // namespace kiln::processors::animation
