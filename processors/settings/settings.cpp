// The `settings` processor: JSON to a FlatBuffer of the game's own schema. See docs/processors/settings.md.
#include "processors/settings/canonical.hpp"
#include "processors/settings/schema.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::settings {
namespace {

using sdk::Json;

struct GameSettings {
    static constexpr std::string_view name = "settings";
    static constexpr unsigned version = 1;
    // FlatBuffers' parser has global file hooks, and ends the process on some faulty schemas.
    static constexpr bool isolate = true;

    std::string schema;
    std::string root_type;
    std::vector<std::string> include_folders;
    sdk::CookedExtensions extensions;

    void settings(sdk::Settings& settings) {
        settings
            .add("schema", schema, "The .fbs file, from the project's root, unless the input names its own")
            .add("root_type", root_type, "The table that the input holds; empty for the schema's root_type")
            .add("include_folders", include_folders,
                 "Where the schema's includes are, from the project's root");
        extensions.settings(settings);
    }

    void load(const sdk::Reader& context, const Json& root, flatbuffers::Parser& parser) const {
        // Any other "$schema" is for editors.
        const Json* own = root.find("$schema");
        const bool has_own = own != nullptr && sdk::extension_of(own->spelling()) == ".fbs";
        if (!has_own && schema.empty())
            context.fail(
                R"(there is no schema: give the rule the setting `schema`, or the file "$schema": "NAME.fbs")");
        const std::string file = has_own ? own->reference() : context.resolve(schema, {});
        load_schema(context, parser, file, include_folders, has_own ? own->where() : sdk::Location{});
        if (!root_type.empty() && !parser.SetRootType(root_type.c_str()))
            context.fail(
                fmt::format("there is no table '{}', which the setting `root_type` names", root_type),
                {file});
        if (parser.root_struct_def_ == nullptr || parser.root_struct_def_->fixed)
            context.fail("no table is the root: add a `root_type` to the schema or the rule's settings",
                         {file});
    }

    void build(sdk::BuildContext& context) const {
        const Json root = Json::read(context, context.input());
        flatbuffers::Parser parser;
        load(context, root, parser);
        const Canonical canonical = canonicalise(context, root, *parser.root_struct_def_, extensions);
        if (!parser.ParseJson(canonical.text.c_str())) {
            const ParserError error = error_of(parser);
            const std::size_t line = std::clamp<std::size_t>(error.line, 1, canonical.origins.size());
            canonical.origins[line - 1]->fail("does not suit the schema: " + error.message);
        }
        context.write(context.output(), parser.builder_);
    }
};

}  // namespace
}  // namespace kiln::processors::settings

KILN_PLUGIN(kiln::processors::settings::GameSettings)
