#include "processors/level/layout.hpp"

#include "processors/level/level_generated.h"
#include "processors/level/transform.hpp"

#include <kiln/extension.hpp>

#include <unordered_map>

namespace kiln::processors::level {
namespace {

using flatbuffers::Offset;
using sdk::Json;
using Text = Offset<flatbuffers::String>;

// Past this, a double would silently change a long identifier.
constexpr double largest_exact = (1LL << 53) - 1;

std::span<const Json> items_of(const Json& object, std::string_view key) {
    const Json* list = object.find(key);
    return list != nullptr ? list->items() : std::span<const Json>();
}

std::span<const Json> members_of(const Json& object, std::string_view key) {
    const Json* section = object.find(key);
    return section != nullptr ? section->members() : std::span<const Json>();
}

// What writes to the builder is never an argument beside another such: compilers differ in their order.
class LayoutWriter {
public:
    LayoutWriter(const sdk::BuildContext& context, const Extensions& extensions)
        : context_(context), extensions_(extensions) {}

    void write(const Json& level) {
        const auto props = list(items_of(level, "props"), &LayoutWriter::prop);
        const auto sounds = list(items_of(level, "sounds"), &LayoutWriter::sound);
        const Json* tracks = level.find("music");
        const bool one_track = tracks != nullptr && tracks->kind() == Json::Kind::string;
        const auto music =
            list(one_track ? std::span(tracks, 1) : items_of(level, "music"), &LayoutWriter::track);
        Text dialogue;
        if (level.find("dialogue") != nullptr) {
            const std::string stem = sdk::replace_extension(context_.output(), ".{lang}");
            dialogue = dependency(sdk::add_extension(stem, extensions_.dialogue));
        }
        const auto properties = section(level, "properties", &LayoutWriter::property);
        const auto references = section(level, "references", &LayoutWriter::reference);
        const auto format = static_cast<std::uint32_t>(cooked::LevelVersion::Current);
        cooked::FinishLevelBuffer(builder_, cooked::CreateLevel(builder_, format, props, sounds, music,
                                                                dialogue, properties, references));
        context_.write(context_.output(), builder_);
    }

private:
    template <class T>
    using List = Offset<flatbuffers::Vector<Offset<T>>>;
    template <class T>
    using Cook = Offset<T> (LayoutWriter::*)(const Json&);

    template <class T>
    List<T> list(std::span<const Json> values, Cook<T> cook) {
        std::vector<Offset<T>> cooked;
        sdk::check_each(values, [&](const Json& value) { cooked.push_back((this->*cook)(value)); });
        return builder_.CreateVector(cooked);
    }

    template <class T>
    List<T> section(const Json& object, std::string_view key, Cook<T> cook) {
        const std::span<const Json> members = members_of(object, key);
        return members.empty() ? List<T>() : list(members, cook);
    }

    // A thousand crates store and emit their mesh's name once.
    Text dependency(const std::string& name) {
        Text& stored = dependencies_[name];
        if (stored.IsNull()) {
            context_.runtime_dependency(name);
            stored = builder_.CreateString(name);
        }
        return stored;
    }

    Text optional_dependency(const Json& object, std::string_view key, std::string_view extension) {
        const Json* value = object.find(key);
        return value != nullptr ? dependency(value->reference(extension)) : Text();
    }

    Text name_of(const Json& object) {
        const Json* name = object.find("name");
        return name != nullptr ? builder_.CreateString(name->text()) : Text();
    }

    Text track(const Json& value) { return dependency(value.reference(extensions_.sound)); }

    Offset<cooked::LevelProperty> property(const Json& value) {
        const Text name = builder_.CreateSharedString(value.key());
        switch (value.kind()) {
            case Json::Kind::boolean:
                return cooked::CreateLevelProperty(builder_, name, {}, {}, value.boolean());
            case Json::Kind::string:
                return cooked::CreateLevelProperty(builder_, name, {}, builder_.CreateString(value.text()));
            case Json::Kind::number:
            case Json::Kind::array: break;
            default: value.fail("must be a number, a list of numbers, true, false or a text in quotes");
        }
        std::vector<double> numbers;
        for (const Json& item : value.kind() == Json::Kind::array ? value.items() : std::span(&value, 1))
            numbers.push_back(item.number(-largest_exact, largest_exact));
        return cooked::CreateLevelProperty(builder_, name, builder_.CreateVector(numbers));
    }

    Offset<cooked::LevelReference> reference(const Json& value) {
        const Text asset = dependency(value.asset(extensions_));
        return cooked::CreateLevelReference(builder_, builder_.CreateSharedString(value.key()), asset);
    }

    Offset<cooked::LevelProp> prop(const Json& value) {
        value.allow_only({"name", "position", "rotation", "scale", "mesh", "material", "skeleton",
                          "animation", "particle", "sound", "properties", "references"},
                         "a prop");
        const Text name = name_of(value);
        const cooked::LevelTransform transform = read_transform(value);
        const Text mesh = optional_dependency(value, "mesh", extensions_.mesh);
        const Text material = optional_dependency(value, "material", extensions_.material);
        const Text skeleton = optional_dependency(value, "skeleton", extensions_.skeleton);
        const Text animation = optional_dependency(value, "animation", extensions_.animation);
        const Text particle = optional_dependency(value, "particle", extensions_.particle);
        const Text sound = optional_dependency(value, "sound", extensions_.sound);
        const auto properties = section(value, "properties", &LayoutWriter::property);
        const auto references = section(value, "references", &LayoutWriter::reference);
        return cooked::CreateLevelProp(builder_, name, &transform, mesh, material, skeleton, animation,
                                       particle, sound, properties, references);
    }

    Offset<cooked::LevelSound> sound(const Json& value) {
        value.allow_only({"name", "sound", "position", "radius", "volume", "loop"}, "an ambient sound");
        const Text name = name_of(value);
        const Text asset = track(value.at("sound"));
        Offset<flatbuffers::Vector<float>> position;
        if (const Json* place = value.find("position"))
            position = builder_.CreateVector(place->numbers(3, 3));
        const Json* radius = value.find("radius");
        if (radius != nullptr && position.IsNull()) radius->fail("needs a 'position' beside it");
        const Json* volume = value.find("volume");
        const Json* loop = value.find("loop");
        return cooked::CreateLevelSound(builder_, name, asset, position,
                                        radius != nullptr ? static_cast<float>(radius->number(0)) : 0,
                                        volume != nullptr ? static_cast<float>(volume->number(0)) : 1,
                                        loop == nullptr || loop->boolean());
    }

    const sdk::BuildContext& context_;
    const Extensions& extensions_;
    flatbuffers::FlatBufferBuilder builder_;
    std::unordered_map<std::string, Text> dependencies_;
};

}  // namespace

void write_layout(const sdk::BuildContext& context, const Json& level, const Extensions& extensions) {
    LayoutWriter(context, extensions).write(level);
}

}  // namespace kiln::processors::level
