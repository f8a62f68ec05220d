#include "processors/material/json.hpp"

#include <fmt/core.h>
#include <boost/json/basic_parser_impl.hpp>

#include <map>
#include <utility>

namespace kiln::processors::material {
namespace {

// Boost.JSON's handler. It is told no positions, so the caller feeds it a line at a time.
class TreeBuilder {
    using Error = boost::json::error_code;
    using Text = boost::json::string_view;

public:
    static constexpr std::size_t max_array_size = SIZE_MAX;
    static constexpr std::size_t max_object_size = SIZE_MAX;
    static constexpr std::size_t max_string_size = SIZE_MAX;
    static constexpr std::size_t max_key_size = SIZE_MAX;

    TreeBuilder(const sdk::Context& context, const sdk::Location& where) : context_(context), where_(where) {}

    Json take_root() { return std::move(open_.front().value.children.front()); }

    bool on_document_begin(Error&) { return true; }
    bool on_document_end(Error&) { return true; }
    bool on_comment_part(Text, Error&) { return true; }
    bool on_comment(Text, Error&) { return true; }

    bool on_object_begin(Error&) { return open(Json::Kind::object); }
    bool on_array_begin(Error&) { return open(Json::Kind::array); }
    bool on_object_end(std::size_t, Error&) { return close(); }
    bool on_array_end(std::size_t, Error&) { return close(); }

    bool on_key_part(Text part, std::size_t, Error&) { return append(part); }
    bool on_string_part(Text part, std::size_t, Error&) { return append(part); }
    bool on_number_part(Text part, Error&) { return append(part); }

    bool on_key(Text last, std::size_t, Error&) {
        append(last);
        next_.key = std::exchange(next_.text, {});
        next_.line = where_.line;
        const auto [first, is_new] = open_.back().key_lines.emplace(next_.key, next_.line);
        if (!is_new)
            context_.fail(fmt::format("'{}' is already set on line {}", next_.key, first->second), where_);
        return true;
    }

    bool on_string(Text last, std::size_t, Error&) { return scalar(Json::Kind::string, last); }
    bool on_int64(std::int64_t, Text last, Error&) { return scalar(Json::Kind::number, last); }
    bool on_uint64(std::uint64_t, Text last, Error&) { return scalar(Json::Kind::number, last); }
    bool on_double(double, Text last, Error&) { return scalar(Json::Kind::number, last); }
    bool on_bool(bool value, Error&) { return scalar(Json::Kind::boolean, value ? "true" : "false"); }
    bool on_null(Error&) { return scalar(Json::Kind::null, ""); }

private:
    struct Container {
        Json value;
        std::map<std::string, std::uint32_t> key_lines;
    };

    bool append(Text part) {
        next_.text.append(part.data(), part.size());
        return true;
    }
    bool open(Json::Kind kind) {
        next_.kind = kind;
        if (next_.line == 0) next_.line = where_.line;
        open_.push_back({.value = std::exchange(next_, {})});
        return true;
    }
    bool close() {
        Json value = std::move(open_.back().value);
        open_.pop_back();
        open_.back().value.children.push_back(std::move(value));
        return true;
    }
    bool scalar(Json::Kind kind, Text last) { return append(last) && open(kind) && close(); }

    const sdk::Context& context_;
    const sdk::Location& where_;
    Json next_;
    std::vector<Container> open_{1};  // The first holds the document
};

}  // namespace

Json read_json(const sdk::Reader& context, std::string_view name) {
    std::string text = context.read_text(name);
    sdk::Location where{name};
    if (text.find('\0') != std::string::npos) context.fail("not UTF-8 text: save it as UTF-8", where);
    if (!text.ends_with('\n')) text.push_back('\n');

    boost::json::parse_options options;
    options.allow_comments = true;
    options.allow_trailing_commas = true;
    boost::json::basic_parser<TreeBuilder> parser(options, context, where);
    for (std::string_view rest = text; !rest.empty();) {
        ++where.line;
        const std::string_view line = rest.substr(0, rest.find('\n') + 1);
        rest.remove_prefix(line.size());
        boost::json::error_code error;
        const std::size_t used = parser.write_some(!rest.empty(), line.data(), line.size(), error);
        if (error) context.fail("invalid JSON: " + error.message(), where);
        if (used < line.size()) context.fail("invalid JSON: text after the end", where);
    }
    return parser.handler().take_root();
}

}  // namespace kiln::processors::material
