// What a processor's callbacks can do. Each stage's context offers only what that stage may use.
#pragma once

#include <kiln/abi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::sdk {

// Unwinds a callback that cannot go on: it failed, or it read a name that must be built first.
// Kiln already knows which, so catching this changes nothing about the action's result.
struct Stop {};

// The place a log message is about. By default, the action's input.
struct Location {
    std::string_view file;
    std::uint32_t line = 0;
};

struct FileInfo {
    std::uint64_t size = 0;
    bool executable = false;
};

namespace detail {

inline kiln_text to_c(std::string_view text) {
    return {text.data(), text.size()};
}

inline std::string_view from_c(kiln_text text) {
    return {text.data, text.size};
}

inline std::vector<std::string> from_c(const kiln_text* texts, std::size_t count) {
    std::vector<std::string> result;
    for (const kiln_text& text : std::span(texts, count)) result.emplace_back(from_c(text));
    return result;
}

// False if the name is absent.
inline bool check(kiln_status status) {
    if (status == KILN_STOP) throw Stop{};
    return status == KILN_OK;
}

}  // namespace detail

// The action's names and its log.
class Context {
public:
    explicit Context(kiln_context* raw) : raw_(raw) {}

    // Fails the action if its rule has no input.
    std::string_view input() const {
        if (!has_input()) fail("this processor needs a rule with an `input`");
        return detail::from_c(raw_->input);
    }
    bool has_input() const { return raw_->input.size > 0; }
    std::string_view output() const { return detail::from_c(raw_->outputs[0]); }
    std::vector<std::string> outputs() const { return detail::from_c(raw_->outputs, raw_->output_count); }
    // The rule's `needs`, with each glob replaced by its sorted matches.
    std::vector<std::string> needs() const { return detail::from_c(raw_->needs, raw_->need_count); }

    void note(std::string_view message, Location where = {}) const { log(KILN_NOTE, message, where); }
    void warn(std::string_view message, Location where = {}) const { log(KILN_WARNING, message, where); }
    // Fails the action but lets the callback go on, to report more than one error.
    void error(std::string_view message, Location where = {}) const { log(KILN_ERROR, message, where); }
    [[noreturn]] void fail(std::string_view message, Location where = {}) const {
        error(message, where);
        throw Stop{};
    }

    // The name meant by `reference`, written inside the file `where.file`: relative to that file's
    // folder, or to the project if it starts with a slash. Backslashes count as slashes.
    // Fails the action if it leaves the project.
    std::string resolve(std::string_view reference, Location where) const {
        std::string path(reference);
        std::replace(path.begin(), path.end(), '\\', '/');
        const auto refuse = [&] { fail("'" + std::string(reference) + "' leaves the project", where); };
        if (path.find(":/") == 1 || path.starts_with("//")) refuse();
        if (!path.starts_with('/')) path.insert(0, where.file.substr(0, where.file.rfind('/') + 1));

        std::string name;
        for (std::size_t start = 0, end = 0; start < path.size(); start = end + 1) {
            end = std::min(path.find('/', start), path.size());
            const std::string_view part = std::string_view(path).substr(start, end - start);
            if (part == "..") {
                if (name.empty()) refuse();
                const std::size_t slash = name.rfind('/');
                name.resize(slash == std::string::npos ? 0 : slash);
            } else if (!part.empty() && part != ".") {
                name.append(name.empty() ? "" : "/").append(part);
            }
        }
        return name;
    }

    // Calls `task(index)` for each index below `count`, here and on whatever cores are idle, in no fixed
    // order. Tasks should take a millisecond or so each, and may not use the context. If some throw, this
    // throws what the lowest index did.
    template <class Task>
    void spread(std::size_t count, Task task) const {
        struct Loop {
            Task& task;
            std::size_t failed_index;
            std::exception_ptr failure;
            std::mutex mutex;
        } loop{task, count, nullptr, {}};
        const kiln_task call = [](void* user, std::size_t index) {
            Loop& shared = *static_cast<Loop*>(user);
            try {
                shared.task(index);
            } catch (...) {
                const std::lock_guard lock(shared.mutex);
                if (index > shared.failed_index) return;
                shared.failed_index = index;
                shared.failure = std::current_exception();
            }
        };
        api().spread(raw_, count, call, &loop);
        if (loop.failure) std::rethrow_exception(loop.failure);
    }

    // <kiln/closure.hpp> wraps this.
    const kiln_closure& raw_closure() const { return *api().closure(raw_); }

protected:
    kiln_context* raw() const { return raw_; }
    const kiln_api& api() const { return *raw_->api; }

private:
    void log(kiln_level level, std::string_view message, Location where) const {
        api().log(raw_, level, detail::to_c(where.file), where.line, detail::to_c(message));
    }

    kiln_context* raw_;
};

// Reads sources and outputs by name. All that is asked, absent names included, becomes a dependency.
// Asking about an output that is not built yet ends the callback; it runs again once that is built.
class Reader : public Context {
public:
    using Context::Context;

    std::optional<FileInfo> find(std::string_view name) const {
        kiln_file_info info{};
        if (!detail::check(api().stat(raw(), detail::to_c(name), &info))) return std::nullopt;
        return FileInfo{info.size, info.executable != 0};
    }
    bool exists(std::string_view name) const { return find(name).has_value(); }

    // These fail the action if the name is absent; `referrer` is then the place blamed.
    FileInfo info(std::string_view name, Location referrer = {}) const {
        const std::optional<FileInfo> found = find(name);
        if (!found) fail("'" + std::string(name) + "' does not exist, and no rule builds it", referrer);
        return *found;
    }
    std::string read(std::string_view name, Location referrer = {}) const {
        std::string bytes(info(name, referrer).size, '\0');
        read_at(name, 0, std::as_writable_bytes(std::span(bytes)));
        return bytes;
    }
    // As read, less a leading byte order mark. UTF-16 fails the action.
    std::string read_text(std::string_view name, Location referrer = {}) const {
        std::string text = read(name, referrer);
        if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
        if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
            fail("not UTF-8 text: save it as UTF-8", {name});
        return text;
    }
    // For files too big to hold: fills all of `bytes`.
    void read_at(std::string_view name, std::uint64_t offset, std::span<std::byte> bytes) const {
        detail::check(api().read(raw(), detail::to_c(name), offset, bytes.data(), bytes.size()));
    }

    // The folder's sources and static dependencies, sorted, without the folder. Folders end in '/'.
    std::vector<std::string> list(std::string_view folder) const { return collect(api().list, folder); }
    // Matching sources and derived names, sorted. The matches are not built until they are read.
    std::vector<std::string> glob(std::string_view pattern) const { return collect(api().glob, pattern); }

private:
    std::vector<std::string> collect(decltype(kiln_api::list) query, std::string_view subject) const {
        std::vector<std::string> names;
        const kiln_name_sink append = [](void* user, kiln_text name) {
            static_cast<std::vector<std::string>*>(user)->emplace_back(detail::from_c(name));
        };
        detail::check(query(raw(), detail::to_c(subject), append, &names));
        return names;
    }
};

template <class Base>
class Declaring : public Base {
public:
    using Base::Base;

    // Has `name` made ready before the next stage. Names declared together are built in parallel.
    void depend(std::string_view name) const {
        detail::check(this->api().depend(this->raw(), detail::to_c(name)));
    }
};

using StaticContext = Declaring<Context>;
using DynamicContext = Declaring<Reader>;

class BuildContext : public Reader {
public:
    using Reader::Reader;

    // Appends to one of the rule's outputs, or to a name below a folder output.
    void write(std::string_view name, std::span<const std::byte> bytes) const {
        detail::check(api().write(raw(), detail::to_c(name), bytes.data(), bytes.size()));
    }
    void write(std::string_view name, std::string_view bytes) const {
        write(name, std::as_bytes(std::span(bytes)));
    }
    // A finished FlatBufferBuilder.
    template <class Builder>
        requires requires(const Builder& builder) { builder.GetBufferPointer(); }
    void write(std::string_view name, const Builder& builder) const {
        write(name, std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())));
    }
    void make_executable(std::string_view name) const {
        detail::check(api().make_executable(raw(), detail::to_c(name)));
    }

    // Says that the game loads `name` along with this output. It joins the build without delaying
    // this action, and some rule must build it.
    void runtime_dependency(std::string_view name) const {
        detail::check(api().runtime_dependency(raw(), detail::to_c(name)));
    }
};

}  // namespace kiln::sdk
