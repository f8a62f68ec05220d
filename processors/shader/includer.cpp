#include "processors/shader/includer.hpp"

#include "processors/shader/naming.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::processors::shader {
namespace {

constexpr std::size_t deepest = 64;
// Counts a file each time it is included, and as no less than `least_charge`, since files that each
// include the next twice would otherwise take for ever.
constexpr std::size_t most_bytes = 64 << 20;
constexpr std::size_t least_charge = 1024;

// Debug information holds the text, which must not depend on how it was checked out.
std::string with_plain_line_ends(std::string_view text) {
    std::string plain;
    plain.reserve(text.size() + 1);
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '\r' && text.substr(i + 1).starts_with('\n')) continue;
        plain.push_back(text[i] == '\r' ? '\n' : text[i]);
    }
    if (!plain.ends_with('\n')) plain.push_back('\n');
    return plain;
}

// glslang does not know `#pragma once`. Blanks it, and says whether it was there.
bool take_pragma_once(std::string& text) {
    for (std::size_t line = 0; line < text.size(); line = text.find('\n', line) + 1) {
        std::size_t end = line;
        const auto take = [&](std::string_view word) {
            end = text.find_first_not_of(" \t", end);
            if (text.compare(end, word.size(), word) != 0) return false;
            end += word.size();
            return true;
        };
        if (take("#") && take("pragma") && take("once") && !is_identifier_letter(text[end])) {
            text.replace(line, end - line, end - line, ' ');
            return true;
        }
    }
    return false;
}

shaderc_include_result failure(std::string_view message) {
    return {"", 0, message.data(), message.size(), nullptr};
}

}  // namespace

Includer::Includer(const sdk::Reader& context, std::span<const std::string> folders)
    : context_(context), folders_(folders) {
    enter(std::string(context.input()));
    if (!refusal_.empty()) context.fail(refusal_);
}

bool Includer::mentions(std::string_view word) const {
    for (const auto& [name, file] : files_) {
        const std::string& text = file.text;
        for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
            if ((at == 0 || !is_identifier_letter(text[at - 1])) &&
                !is_identifier_letter(text[at + word.size()]))
                return true;
        }
    }
    return false;
}

void Includer::rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
}

// glslang asks again for a quoted path that is not found, as if it were in angle brackets.
std::optional<std::string> Includer::locate(std::string_view path, shaderc_include_type type) const {
    const sdk::Location includer{chain_.back()};
    if (type == shaderc_include_type_relative || path.starts_with('/')) {
        std::string name = context_.resolve(path, includer);
        return context_.exists(name) ? std::optional(std::move(name)) : std::nullopt;
    }
    for (const std::string& folder : folders_) {
        std::string name = context_.resolve(fmt::format("/./{}/{}", folder, path), includer);
        if (context_.exists(name)) return name;
    }
    return std::nullopt;
}

shaderc_include_result Includer::enter(std::string name) {
    const auto [entry, first_time] = files_.try_emplace(name);
    File& file = entry->second;
    const std::size_t size = first_time ? context_.info(name).size : file.once ? 0 : file.text.size();
    included_bytes_ += std::max(size, least_charge);
    chain_.push_back(std::move(name));
    if (chain_.size() > deepest + 1) refusal_ = describe_depth();
    if (included_bytes_ > most_bytes)
        refusal_ = fmt::format("the shader and its includes come to more than {} MiB", most_bytes >> 20);
    if (!refusal_.empty()) return failure(refusal_);
    if (first_time) {
        file.text = with_plain_line_ends(context_.read_text(entry->first));
        if (file.text.find('\0') != std::string::npos)
            context_.fail("not UTF-8 text: save it as UTF-8", {entry->first});
        file.once = take_pragma_once(file.text);
    }
    return {entry->first.data(), entry->first.size(), file.text.data(),
            first_time || !file.once ? file.text.size() : 0, nullptr};
}

// A file may include itself behind a guard, so a cycle is an error only when it has not ended by the limit.
std::string Includer::describe_depth() const {
    const auto earlier = std::find(chain_.rbegin() + 1, chain_.rend(), chain_.back());
    if (earlier == chain_.rend()) return fmt::format("includes are nested more than {} deep", deepest);
    return fmt::format("includes make a cycle: {}", fmt::join(earlier.base() - 1, chain_.end(), " -> "));
}

shaderc_include_result* Includer::GetInclude(const char* path, shaderc_include_type type, const char*,
                                             std::size_t depth) {
    auto result = std::make_unique<shaderc_include_result>(failure(refusal_));
    if (exception_ || !refusal_.empty()) return result.release();
    try {
        // The name that the compiler gives for the including file is whatever `#line` last said.
        chain_.resize(depth);
        std::optional<std::string> name = locate(path, type);
        *result =
            name ? enter(std::move(*name))
                 : failure(R"(not found ("" looks beside this file, then like <> in `include_folders`))");
    } catch (...) {
        exception_ = std::current_exception();
    }
    return result.release();
}

void Includer::ReleaseInclude(shaderc_include_result* result) {
    delete result;
}

}  // namespace kiln::processors::shader
