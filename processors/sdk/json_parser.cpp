#include <kiln/json.hpp>

#include <fmt/core.h>
#include <boost/json/basic_parser_impl.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

namespace kiln::sdk {

// Boost.JSON's handler. It is told no positions, so the caller feeds it a line at a time.
class JsonBuilder {
    using Error = boost::json::error_code;
    using Text = boost::json::string_view;
    using Kind = Json::Kind;

public:
    static constexpr std::size_t max_array_size = SIZE_MAX;
    static constexpr std::size_t max_object_size = SIZE_MAX;
    static constexpr std::size_t max_string_size = SIZE_MAX;
    static constexpr std::size_t max_key_size = SIZE_MAX;

    JsonBuilder(const Reader& context, const Location& where)
        : file_(std::make_shared<Json::File>(Json::File{context, std::string(where.file)})), where_(where) {}

    Json take_root() { return std::move(open_.front().children_.front()); }

    bool on_document_begin(Error&) { return true; }
    bool on_document_end(Error&) { return true; }
    bool on_comment_part(Text, Error&) { return true; }
    bool on_comment(Text, Error&) { return true; }

    bool on_object_begin(Error&) { return open(Kind::object); }
    bool on_array_begin(Error&) { return open(Kind::array); }
    bool on_array_end(std::size_t, Error&) { return close(); }

    bool on_object_end(std::size_t, Error&) {
        std::vector<Json>& members = open_.back().children_;
        std::ranges::sort(members, {},
                          [](const Json& member) { return std::tie(member.key_, member.line_); });
        const auto first = std::ranges::adjacent_find(members, {}, &Json::key_);
        if (first != members.end()) first[1].fail(fmt::format("is already set on line {}", first->line_));
        return close();
    }

    bool on_key_part(Text part, std::size_t, Error&) { return append(part); }
    bool on_string_part(Text part, std::size_t, Error&) { return append(part); }
    bool on_number_part(Text part, Error&) { return append(part); }

    bool on_key(Text last, std::size_t, Error&) {
        append(last);
        next_.key_ = std::exchange(next_.spelling_, {});
        next_.line_ = where_.line;
        return true;
    }

    bool on_string(Text last, std::size_t, Error&) { return scalar(Kind::string, last); }
    bool on_int64(std::int64_t, Text last, Error&) { return scalar(Kind::number, last); }
    bool on_uint64(std::uint64_t, Text last, Error&) { return scalar(Kind::number, last); }
    bool on_double(double, Text last, Error&) { return scalar(Kind::number, last); }
    bool on_bool(bool value, Error&) { return scalar(Kind::boolean, value ? "true" : "false"); }
    bool on_null(Error&) { return scalar(Kind::null, ""); }

private:
    bool append(Text part) {
        next_.spelling_.append(part.data(), part.size());
        return true;
    }
    bool open(Kind kind) {
        next_.file_ = file_;
        next_.kind_ = kind;
        if (open_.back().kind_ != Kind::object) {
            next_.key_ = open_.back().key_;
            next_.line_ = where_.line;
        }
        open_.push_back(std::exchange(next_, {}));
        return true;
    }
    bool close() {
        open_.end()[-2].children_.push_back(std::move(open_.back()));
        open_.pop_back();
        return true;
    }
    bool scalar(Kind kind, Text last) { return append(last) && open(kind) && close(); }

    std::shared_ptr<const Json::File> file_;
    const Location& where_;
    Json next_;
    std::vector<Json> open_{1};  // The first holds the document
};

Json Json::read(const Reader& context, std::string_view name, Location referrer) {
    std::string text = context.read_text(name, referrer);
    Location where{name};
    if (text.find('\0') != std::string::npos) context.fail("not UTF-8 text: save it as UTF-8", where);
    if (!text.ends_with('\n')) text.push_back('\n');

    boost::json::parse_options options;
    options.allow_comments = true;
    options.allow_trailing_commas = true;
    boost::json::basic_parser<JsonBuilder> parser(options, context, where);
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

}  // namespace kiln::sdk
