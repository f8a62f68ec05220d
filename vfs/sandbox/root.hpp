// The folder on disk that a tool runs in, filled as the tool asks for things.
//
// It is a cache, not the truth. What earlier actions used stays in place, which a tool cannot tell: each of
// its calls is checked against the view first, and no listing or status comes from here. Paths are the
// tool's.
#pragma once

#include "common/stamp.hpp"
#include "vfs/sandbox/tool_view.hpp"

#include <functional>
#include <map>
#include <memory>

namespace kiln::vfs {

class Root {
public:
    // `scratch` is shared by the hosts of one build. Without namespaces, nothing is mounted.
    Root(const std::string& scratch, bool has_namespaces);

    // Where this process reads and writes the path, beneath any mounts.
    std::string on_disk(std::string_view path) const { return disk_ + std::string(path); }
    // The root as tools get it.
    const std::string& mounted() const { return mounted_; }

    // These make the folders above too. A stub is a file whose bytes do not matter yet.
    void add_folder(std::string_view path);
    void add_stub(const std::string& path, wire::EntryType type, const std::string& target);
    // `fetch` is called if the bytes are not in place already.
    void add_file(const std::string& path, wire::AnswerT& file, const std::function<void()>& fetch);

    // Whether the tool gets the original through a mount, rather than a copy.
    bool mounts(const wire::AnswerT& file) const;

    // These two leave the path to the tool: with nothing there, or with a private copy of what was added.
    void remove(const std::string& path);
    void hand_over(const std::string& path, const wire::AnswerT& entry);

    // Before each action. In a new revision, a file with the same bytes may have been saved again.
    void begin_action(std::uint32_t revision);
    // After each action. Throws an Interruption if a mounted file changed during it.
    void end_action();

private:
    struct Item {
        wire::EntryType type = wire::EntryType::none;
        std::string target;
        std::optional<std::pair<Content, std::int64_t>> version;  // With its time; nothing for a stub
        std::unique_ptr<wire::AnswerT> mounted_from;
        std::uint64_t used_in = 0;
        std::uint64_t opened_in = 0;
    };
    using Items = std::map<std::string, Item, std::less<>>;

    Item& add(std::string_view path, wire::EntryType type, const std::string& target = {});
    void drop_mount(const std::string& path, Item& item) const;
    void erase_below(const std::string& folder,
                     const std::function<bool(const Items::value_type&)>& is_doomed);
    wire::AnswerT mountable(const wire::AnswerT& file) const;

    bool has_namespaces_;
    std::string shared_;
    std::string disk_;
    std::string mounted_;
    Items items_;
    std::uint32_t revision_ = 0;
    std::uint64_t action_ = 1;
    std::vector<std::string> used_mounts_;
    std::size_t item_limit_ = 0;
    std::uint64_t copied_bytes_ = 0;
};

// The time that a tool sees on the file.
std::int64_t time_of(const wire::AnswerT& file);

}  // namespace kiln::vfs
