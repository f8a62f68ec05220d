// Reads JSON as people write it, into values that can blame their own file and line.
// A plugin that uses this links Kiln::json.
#pragma once

#include <kiln/context.hpp>
#include <kiln/settings.hpp>

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::sdk {

// What a project's rules call the cooked form of each kind of source. An empty one keeps names as written.
struct CookedExtensions {
    std::string texture = ".dds";
    std::string mesh = ".mesh";
    std::string sound = ".opus";
    std::string font = ".font";
    std::string shader = ".spv";

    // Declares `texture_extension` and so on.
    void settings(Settings& settings);
};

// Asking for a value as what it is not fails the action, with its key, file and line.
class Json {
public:
    enum class Kind { null, boolean, number, string, array, object };

    // Accepts a byte order mark, CRLF, comments and trailing commas. A syntax error or a repeated key
    // fails the action. The value is valid for as long as the context.
    static Json read(const Reader& context, std::string_view name, Location referrer = {});

    Kind kind() const { return kind_; }
    // An item of an array has its array's key.
    const std::string& key() const { return key_; }
    Location where() const { return {file_->name, line_}; }
    // A string's content; a number or a boolean as it was written.
    const std::string& spelling() const { return spelling_; }
    // `complaint` follows the key, as in "'speed' must be positive".
    [[noreturn]] void fail(std::string_view complaint) const;

    bool boolean() const;
    // Within a float's range by default, so that it can be narrowed.
    double number(double minimum = -std::numeric_limits<float>::max(),
                  double maximum = std::numeric_limits<float>::max()) const;
    std::int64_t integer(std::int64_t minimum, std::int64_t maximum) const;
    // One number counts as a list of one.
    std::vector<float> numbers(std::size_t fewest, std::size_t most) const;
    const std::string& text() const;
    // The text's position among the choices.
    std::size_t one_of(std::initializer_list<std::string_view> choices) const;
    // The name that a path means (see Context::resolve), with its extension replaced if one is given.
    // For ".mat", each of rock, rock.json, rock.mat.json and rock.mat gives rock.mat. rock.001 gives
    // rock.001.mat, unless it is a file itself.
    std::string reference(std::string_view extension = {}) const;
    // The cooked name of an asset of any kind, told by its extension. A name of no known kind is kept.
    std::string asset(const CookedExtensions& extensions) const;

    std::span<const Json> items() const;
    // Sorted by key, so that their order in the file cannot affect an output.
    std::span<const Json> members() const;
    const Json* find(std::string_view key) const;
    const Json& at(std::string_view key) const;
    // Reports each member with another key as an error, and goes on. "$schema" is always allowed.
    // `subject` is what the object is, such as "a material".
    void allow_only(std::initializer_list<std::string_view> keys, std::string_view subject) const;

private:
    friend class JsonBuilder;

    struct File {
        Reader context;
        std::string name;
    };

    std::string about(std::string_view complaint) const;
    void require(Kind kind, std::string_view complaint) const;

    std::shared_ptr<const File> file_;
    Kind kind_ = Kind::null;
    std::uint32_t line_ = 0;  // Of its key, if it has one
    std::string key_;
    std::string spelling_;
    std::vector<Json> children_;
};

// Exact, and the same on every machine. Nothing unless the whole text is a finite number.
std::optional<double> parse_number(std::string_view text);

// Goes on past a value that fails the action, so that one build reports every mistake in a file.
template <class Visit>
void check_each(std::span<const Json> values, Visit visit) {
    for (const Json& value : values) {
        try {
            visit(value);
        } catch (const Stop&) {  // NOLINT(bugprone-empty-catch): Kiln already has the reason.
        }
    }
}

}  // namespace kiln::sdk
