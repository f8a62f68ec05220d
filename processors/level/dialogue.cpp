#include "processors/level/dialogue.hpp"

#include "processors/level/dialogue_generated.h"

#include <fmt/core.h>

namespace kiln::processors::level {
namespace {

using sdk::Json;

// A field is an object with a value for each language, or one value for all. Null if there is none.
const Json* translate(const Json& line, const Json* field, std::string_view language) {
    if (field != nullptr && field->kind() == Json::Kind::object) {
        const Json* translation = field->find(language);
        if (translation == nullptr)
            field->fail(fmt::format("of '{}' is missing in '{}'", line.key(), language));
        field = translation;
    }
    return field != nullptr && field->kind() != Json::Kind::null ? field : nullptr;
}

}  // namespace

void write_dialogue(const sdk::BuildContext& context, const Json& level, const std::string& language,
                    std::string_view sound_extension) {
    const Json* source = level.find("dialogue");
    Json separate;
    if (source != nullptr && source->kind() == Json::Kind::string) {
        separate = Json::read(context, source->reference(), source->where());
        source = &separate;
    }

    flatbuffers::FlatBufferBuilder builder;
    std::vector<flatbuffers::Offset<cooked::DialogueLine>> lines;
    sdk::check_each(source != nullptr ? source->members() : std::span<const Json>(), [&](const Json& line) {
        if (line.key() == "$schema") return;
        line.allow_only({"speaker", "text", "voice"}, "a line of dialogue");
        const Json* speaker = translate(line, line.find("speaker"), language);
        const Json* text = translate(line, &line.at("text"), language);
        // Translation tools export what is not translated yet as an empty text.
        if (text == nullptr || text->text().empty())
            line.at("text").fail(fmt::format("of '{}' is empty in '{}'", line.key(), language));
        std::string voice;
        if (const Json* path = translate(line, line.find("voice"), language)) {
            voice = path->reference(sound_extension);
            context.runtime_dependency(voice);
        }
        lines.push_back(cooked::CreateDialogueLineDirect(
            builder, line.key().c_str(), speaker != nullptr ? speaker->text().c_str() : nullptr,
            text->text().c_str(), voice.empty() ? nullptr : voice.c_str()));
    });
    const auto format = static_cast<std::uint32_t>(cooked::DialogueVersion::Current);
    cooked::FinishDialogueBuffer(builder,
                                 cooked::CreateDialogueDirect(builder, format, language.c_str(), &lines));
    context.write(context.output(), builder);
}

}  // namespace kiln::processors::level
