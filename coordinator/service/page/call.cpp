#include "coordinator/service/page/call.hpp"

#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/service/page/guard.hpp"

#include <fmt/format.h>
#include <boost/json/serialize.hpp>

#include <charconv>

namespace kiln::service::page {
namespace {

constexpr std::uint64_t usual_limit = 50;
constexpr std::uint64_t max_limit = 1000;

// Turns each `mark` with two hexadecimal digits into that byte.
std::string decoded(std::string_view text, std::string_view mark) {
    std::string bytes;
    while (!text.empty()) {
        unsigned char byte = 0;
        const std::size_t size = mark.size() + 2;
        const bool is_code =
            text.starts_with(mark) && text.size() >= size &&
            std::from_chars(&text[mark.size()], text.data() + size, byte, 16).ptr == text.data() + size;
        bytes += is_code ? static_cast<char>(byte) : text.front();
        text.remove_prefix(is_code ? size : 1);
    }
    return bytes;
}

}  // namespace

std::string escaped(std::string_view name) {
    std::string text(name);
    for (std::size_t at = 0; (at = text.find("\\x", at)) != std::string::npos; at += 4)
        text.insert(at + 1, "x5c");
    return printable(text);
}

std::string unescaped(std::string_view text) {
    return decoded(text, "\\x");
}

json::array escaped_list(std::span<const std::string> names) {
    json::array list;
    for (const std::string& name : names) list.emplace_back(escaped(name));
    return list;
}

Call::Call(HttpServer::Request request, HttpServer::Reply reply)
    : request_(std::move(request)), reply_(std::move(reply)) {
    std::ranges::replace(request_.query, '+', ' ');
    for (const std::string_view pair : split(request_.query, '&')) {
        if (const std::size_t sign = pair.find('='); sign != std::string_view::npos)
            parameters_[std::string(pair.substr(0, sign))] = unescaped(decoded(pair.substr(sign + 1), "%"));
    }
}

std::string Call::text(const std::string& key) const {
    const auto found = parameters_.find(key);
    return found == parameters_.end() ? "" : found->second;
}

std::uint64_t Call::number(const std::string& key, std::uint64_t otherwise) const {
    const std::string digits = text(key);
    if (digits.empty()) return otherwise;
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size())
        throw Refusal(400, fmt::format("`{}` must be a whole number", key));
    return value;
}

std::string Call::name() const {
    std::string given = text("name");
    if (!is_name(std::string_view(given).substr(0, given.size() - (given.ends_with('/') ? 1 : 0))))
        throw Refusal(400, "`name` must be a path from the project's root, without . or ..");
    return given;
}

Slice Call::slice() const {
    const Slice asked{number("offset", 0), number("limit", usual_limit)};
    if (asked.limit > max_limit) throw Refusal(400, fmt::format("`limit` is at most {}", max_limit));
    return asked;
}

std::size_t Call::choice(const std::string& key, std::initializer_list<std::string_view> choices) const {
    const std::string given = text(key);
    const auto* found = given.empty() ? choices.begin() : std::ranges::find(choices, given);
    if (found == choices.end())
        throw Refusal(400, fmt::format("`{}` must be one of {}", key, fmt::join(choices, ", ")));
    return static_cast<std::size_t>(found - choices.begin());
}

void Call::send(HttpServer::Page page) const {
    page.headers.merge(protective_headers());
    reply_(std::move(page));
}

void Call::answer(const json::object& body, unsigned status) const {
    HttpServer::Page page{status, "application/json", serialize(body) + '\n'};
    if (status == 401) page.headers["WWW-Authenticate"] = "Bearer";
    send(std::move(page));
}

void Call::attempt(const std::function<void()>& work) const {
    const auto refuse = [this](const std::exception& error, unsigned status) {
        answer({{"error", printable(error.what())}}, status);
    };
    try {
        work();
    } catch (const Refusal& refusal) {
        refuse(refusal, refusal.status);
    } catch (const UsageError& error) {
        refuse(error, 422);
    } catch (const std::exception& error) {
        refuse(error, 500);
    }
}

}  // namespace kiln::service::page
