#include "processors/settings/schema.hpp"

#include <flatbuffers/util.h>
#include <fmt/core.h>

#include <charconv>

namespace kiln::processors::settings {
namespace {

// While one lives, it answers for the files that the parser asks for. The hooks are global, which is safe
// because the processor is isolated: its process runs one action at a time.
class ProjectFiles {
public:
    explicit ProjectFiles(const sdk::Reader& context)
        : context_(context),
          old_exists_(
              flatbuffers::SetFileExistsFunction([](const char* path) { return fetch(path, nullptr); })),
          old_load_(flatbuffers::SetLoadFileFunction(
              [](const char* path, bool, std::string* text) { return fetch(path, text); })) {
        current = this;
    }
    ProjectFiles(const ProjectFiles&) = delete;
    ProjectFiles& operator=(const ProjectFiles&) = delete;
    ~ProjectFiles() {
        flatbuffers::SetFileExistsFunction(old_exists_);
        flatbuffers::SetLoadFileFunction(old_load_);
        current = nullptr;
    }

    std::string read(const std::string& name, sdk::Location referrer) const {
        std::string text = context_.read_text(name, referrer);
        // The parser would take the first NUL for the end.
        if (text.find('\0') != std::string::npos) context_.fail("not UTF-8 text: save it as UTF-8", {name});
        return text;
    }

    // Throws what could not be thrown through the parser, such as the Stop for a schema not built yet.
    void rethrow() const {
        if (exception_) std::rethrow_exception(exception_);
    }

private:
    static bool fetch(const char* path, std::string* text) {
        if (current->exception_) return false;
        try {
            const std::string name = current->context_.resolve(path, {});
            if (!current->context_.exists(name)) return false;
            if (text != nullptr) *text = current->read(name, {});
            return true;
        } catch (...) {
            current->exception_ = std::current_exception();
            return false;
        }
    }

    static inline ProjectFiles* current = nullptr;

    const sdk::Reader& context_;
    flatbuffers::FileExistsFunction old_exists_;
    flatbuffers::LoadFileFunction old_load_;
    std::exception_ptr exception_;
};

// A mark that did nothing would leave an asset out of the game's packs.
void check_references(const sdk::Context& context, const flatbuffers::Parser& parser) {
    for (const flatbuffers::StructDef* table : parser.structs_.vec) {
        for (const flatbuffers::FieldDef* field : table->fields.vec) {
            const flatbuffers::Value* mark = field->attributes.Lookup(reference_attribute);
            if (mark == nullptr) continue;
            const auto refuse = [&](std::string_view complaint) {
                context.fail(fmt::format("{}.{} {}", table->name, field->name, complaint),
                             {context.resolve(table->file, {})});
            };
            const flatbuffers::BaseType held = element_of(*field);
            if (held != flatbuffers::BASE_TYPE_STRING && held != flatbuffers::BASE_TYPE_UNION)
                refuse("is marked as a reference, but holds no string");
            if (mark->type.base_type != flatbuffers::BASE_TYPE_NONE && !IsString(mark->type))
                refuse(R"(must be marked (reference), or with an extension as in (reference: ".anim"))");
        }
    }
}

}  // namespace

void load_schema(const sdk::Reader& context, flatbuffers::Parser& parser, const std::string& name,
                 std::span<const std::string> include_folders, sdk::Location referrer) {
    std::vector<const char*> folders;
    for (const std::string& folder : include_folders) folders.push_back(folder.c_str());
    folders.insert(folders.end(), {".", nullptr});
    // Unless it is told, the parser refuses whatever some programming language lacks.
    parser.opts.lang_to_generate = flatbuffers::IDLOptions::kBinary;
    parser.opts.no_warnings = true;
    parser.known_attributes_[reference_attribute] = false;

    const ProjectFiles files(context);
    const bool parsed = parser.Parse(files.read(name, referrer).c_str(), folders.data(), name.c_str());
    files.rethrow();
    if (!parsed) {
        const ParserError error = error_of(parser);
        context.fail(error.message, {context.resolve(parser.file_being_parsed_, {}), error.line});
    }
    check_references(context, parser);
}

// From "FILE:LINE: COLUMN: error: MESSAGE". FILE is of no use: the parser has put it through realpath.
ParserError error_of(const flatbuffers::Parser& parser) {
    constexpr std::string_view mark = ": error: ";
    const std::string& text = parser.error_;
    const std::size_t first = text.find(mark);
    if (first == std::string::npos) return {.message = text};
    const std::string_view place = std::string_view(text).substr(0, text.rfind(':', first - 1));
    // The error of a nested buffer comes after a second place, within that buffer.
    ParserError error{.message = text.substr(text.rfind(mark) + mark.size())};
    std::from_chars(place.data() + (place.rfind(':') + 1), place.data() + place.size(), error.line);
    return error;
}

}  // namespace kiln::processors::settings
