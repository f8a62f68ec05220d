// The JSON file beside a model that gives its clips a skeleton and events.
#pragma once

#include "processors/mesh/import/clip.hpp"

#include <kiln/json.hpp>

namespace kiln::processors::animation {

struct Event {
    double time = 0;
    std::string name;
    std::string asset;  // Empty if there is none
};

class Notes {
public:
    // The file need not exist.
    explicit Notes(const sdk::Reader& context);

    // The cooked name that this file gives, or else the rule's `setting`. Empty if neither gives one.
    std::string skeleton(std::string_view setting) const;
    sdk::Location skeleton_place() const;
    // The name of the clip to cook, if the file gives one.
    std::string clip() const;

    // Sorted by time. An event that names none of `all` fails the action.
    std::vector<Event> events_of(const model::Clip& clip, std::span<const model::Clip> all,
                                 const sdk::CookedExtensions& extensions) const;

private:
    const sdk::Json* find(std::string_view key) const { return root_ ? root_->find(key) : nullptr; }

    const sdk::Reader& context_;
    std::optional<sdk::Json> root_;
};

// By its whole name, or by what follows a bar in it, as in "Armature|walk". Null if there is no such clip.
const model::Clip* find_clip(std::span<const model::Clip> clips, std::string_view name);
// For messages.
std::string list_clips(std::span<const model::Clip> clips);

}  // namespace kiln::processors::animation
