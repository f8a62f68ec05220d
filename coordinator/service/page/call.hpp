// One request to the API: its parameters, its answer, and how text crosses in either direction.
#pragma once

#include "common/error.hpp"
#include "common/transport/http_server.hpp"

#include <boost/json/value.hpp>

#include <algorithm>
#include <span>

namespace kiln::service::page {

namespace json = boost::json;

// Ends a call with this HTTP status.
class Refusal : public Error {
public:
    Refusal(unsigned code, std::string_view message) : Error("{}", message), status(code) {}

    unsigned status;
};

// Names need not be UTF-8, but JSON must be. These two undo each other: a byte that cannot be shown is \xNN.
std::string escaped(std::string_view name);
std::string unescaped(std::string_view text);
json::array escaped_list(std::span<const std::string> names);

// The part of a long list that a call asks for.
struct Slice {
    std::size_t offset = 0;
    std::size_t limit = 0;

    bool holds(std::size_t position) const { return position >= offset && position - offset < limit; }

    template <class Item>
    std::span<Item> of(std::span<Item> items) const {
        items = items.subspan(std::min(offset, items.size()));
        return items.first(std::min(limit, items.size()));
    }
    // Sorts no more than it must.
    template <class Item, class Key>
    std::span<Item> of_sorted(std::vector<Item>& items, Key key) const {
        const std::span<Item> part = of(std::span(items));
        std::ranges::partial_sort(items, items.begin() + (part.data() - items.data()) + std::ssize(part), {},
                                  key);
        return part;
    }
};

class Call {
public:
    Call(HttpServer::Request request, HttpServer::Reply reply);

    const HttpServer::Request& request() const { return request_; }

    // Empty if it is not given.
    std::string text(const std::string& key) const;
    // These throw a Refusal for a value that is not of their kind.
    std::uint64_t number(const std::string& key, std::uint64_t otherwise) const;
    std::string name() const;
    Slice slice() const;
    // The position of the value among the choices. The first is the default.
    std::size_t choice(const std::string& key, std::initializer_list<std::string_view> choices) const;

    void send(HttpServer::Page page) const;
    void answer(const json::object& body, unsigned status = 200) const;
    // If `work` throws, that is the answer.
    void attempt(const std::function<void()>& work) const;

private:
    HttpServer::Request request_;
    HttpServer::Reply reply_;
    std::map<std::string, std::string> parameters_;
};

using SharedCall = std::shared_ptr<const Call>;

}  // namespace kiln::service::page
