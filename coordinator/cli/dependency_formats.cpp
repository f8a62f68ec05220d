#include "coordinator/cli/dependency_formats.hpp"

#include "common/text.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

namespace kiln::cli {
namespace {

using Dependencies = std::span<const build::Dependency>;

std::string as_text(const build::DependencyQuestion& question, Dependencies dependencies) {
    std::string text;
    std::string_view heading;
    for (const auto& [from, to, role, type] : dependencies) {
        const std::string_view subject = question.is_reverse ? to : from;
        if (std::exchange(heading, subject) != subject)
            text += fmt::format("{} {}\n", subject, question.is_reverse ? "is used by" : "uses");
        const bool is_plain = type == "source" || type == "file" || (question.is_reverse && type == "output");
        text += fmt::format("  {:<9}{}{}\n", role, question.is_reverse ? from : to,
                            is_plain ? "" : fmt::format(" ({})", type));
    }
    if (text.empty())
        text = fmt::format("{} {} nothing\n", question.name, question.is_reverse ? "is used by" : "uses");
    return printable(text);
}

std::string as_json(const build::DependencyQuestion& question, std::string_view platform,
                    Dependencies dependencies) {
    namespace json = boost::json;
    json::array edges;
    for (const auto& [from, to, role, type] : dependencies)
        edges.push_back(
            json::object{{"from", printable(from)}, {"to", printable(to)}, {"role", role}, {"type", type}});
    return json::serialize(json::object{{"name", printable(question.name)},
                                        {"platform", platform},
                                        {"dependencies", std::move(edges)}}) +
           '\n';
}

// Graphviz reads escapes and HTML entities in a label.
std::string quoted(std::string_view name) {
    std::string text = "\"";
    for (const char letter : printable(name)) {
        if (letter == '"' || letter == '\\') text += '\\';
        text += letter;
        if (letter == '&') text += "amp;";
    }
    return text + '"';
}

std::string as_dot(const build::DependencyQuestion& question, Dependencies dependencies) {
    std::string text = fmt::format(
        "digraph kiln {{\n  rankdir=LR;\n  node [shape=box];\n  {} [style=bold];\n", quoted(question.name));
    for (const auto& [from, to, role, type] : dependencies) {
        const bool is_plain = type == "source" || type == "output" || type == "file";
        text += fmt::format("  {} -> {} [label=\"{}{}{}\"{}];\n", quoted(from), quoted(to), role,
                            is_plain ? "" : ", ", is_plain ? "" : type,
                            role == "runtime" ? ", style=dashed" : "");
    }
    return text + "}\n";
}

}  // namespace

std::string format_dependencies(std::string_view format, const build::DependencyQuestion& question,
                                std::string_view platform, Dependencies dependencies) {
    if (format == "json") return as_json(question, platform, dependencies);
    return format == "dot" ? as_dot(question, dependencies) : as_text(question, dependencies);
}

}  // namespace kiln::cli
