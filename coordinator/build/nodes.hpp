// The kinds of node in a build's graph, and typed access to what they remember.
#pragma once

#include "common/stamp.hpp"
#include "common/wire.hpp"
#include "coordinator/build/values_generated.h"
#include "coordinator/graph/evaluation.hpp"
#include "coordinator/project/resolver.hpp"
#include "coordinator/state/store.hpp"

namespace kiln::build {

using graph::NodeId;

// The numbers are stored. Kinds from `name` on belong to a platform, and are keyed "platform/text",
// which for an action is also the path of its output.
enum class Kind : std::uint8_t {
    config = 1,        // The project files and the processors' identities
    folder = 2,        // A source folder's listing
    source = 3,        // A source file, or its absence
    program_file = 4,  // A plugin, the host or one of their libraries, by absolute path
    plugin = 5,        // What a plugin offers and loads. Without a path: what the host of tools loads
    system = 6,        // What a tool finds at an absolute path outside the project
    system_listing = 7,
    library = 8,       // Where the loader's cache puts a library's name
    sandbox = 9,       // Whether this machine can make one
    tool_set = 10,     // Depends on all of the above four that a tool used: one set, shared by many actions
    name = 11,         // A name that a rule might derive. An action is the node of its first output
    failure = 12,      // An action's last run, if that failed. Never evaluated
    glob = 13,         // Links to the matching names
    target_glob = 14,  // Links to the matching derived names, which join the build
    contents = 15,     // Depends on all that a glob matches: one set, shared by the actions that need it
    closure = 16,      // Of the action with this output: depends on all that its roots reach at run time
    open_reference = 17,  // A runtime dependency that holds a placeholder. Only a closure gives it a meaning
};

namespace flag {
constexpr std::uint8_t stamped = 1;  // A source or folder that exists, and so has a stamp
constexpr std::uint8_t action = 2;
constexpr std::uint8_t several_outputs = 4;  // Of an action: more than one, or a folder
constexpr std::uint8_t derived = 8;
constexpr std::uint8_t intermediate = 16;
constexpr std::uint8_t provisional = 32;  // A closure in which a placeholder stands for something
}  // namespace flag

// All that an action can tell about a node. If this is unchanged, so are the node's dependants.
struct Fingerprint {
    Digest digest;
    std::uint64_t traits = 0;

    bool operator==(const Fingerprint&) const = default;
};

class Nodes {
public:
    explicit Nodes(state::Store& store) : store_(store) {}

    NodeId get(Kind kind, std::string_view key) const {
        return store_.intern(static_cast<std::uint8_t>(kind), key);
    }
    NodeId get(Kind kind, const project::Platform& platform, std::string_view text) const;
    std::optional<NodeId> find(Kind kind, std::string_view key) const {
        return store_.find(static_cast<std::uint8_t>(kind), key);
    }
    // The node that says what an action sees under the name.
    NodeId content(const project::Platform& platform, std::string_view name) const;

    NodeId runtime_dependency(const project::Platform& platform, std::string_view reference) const;
    // For one of several outputs, the node of their action. Otherwise the node itself.
    NodeId action_of(NodeId node) const;

    state::NodeView view(NodeId node) const { return store_.view(node); }
    Kind kind(NodeId node) const { return static_cast<Kind>(view(node).record.kind); }
    bool has(NodeId node, std::uint8_t flags) const { return (view(node).record.flags & flags) != 0; }
    Stamp stamp(NodeId node) const { return Stamp{view(node).record.stamp}; }
    // Empty for kinds that have none.
    std::string_view platform(NodeId node) const;
    // The name, path or glob, without the platform.
    std::string_view text(NodeId node) const;
    // For messages.
    std::string label(NodeId node) const;

    // Null if the node has never succeeded.
    const stored::Value* value(NodeId node) const;
    const stored::Action* action(NodeId node) const;
    project::Folder folder(NodeId node) const;
    Fingerprint fingerprint(NodeId node) const;
    // Of an action, sorted.
    std::vector<wire::OutputT> output_files(NodeId node) const;
    std::uint64_t output_bytes(NodeId node) const;

    // Ends an evaluation. The node has changed if its fingerprint or its links have, or if `changed` says so.
    void succeed(graph::Evaluation& evaluation, const stored::ValueT& value, std::uint8_t flags = 0,
                 Stamp stamp = Stamp::untrusted, bool changed = false) const;
    // The same, with the value that the node had.
    void keep(graph::Evaluation& evaluation, std::uint8_t flags, Stamp stamp) const;

private:
    bool has_new_shape(const graph::Evaluation& evaluation, std::uint8_t flags) const;

    state::Store& store_;
};

stored::ValueT file_value(const Content& content);
stored::ValueT folder_value();
stored::ValueT absent_value(project::Resolver::Absence absence);
Content content_of(const stored::Value& value);

inline std::string_view view_of(const flatbuffers::String* text) {
    return text == nullptr ? std::string_view() : text->string_view();
}

// FlatBuffers leaves an empty list out.
template <class T>
std::vector<typename flatbuffers::Vector<T>::return_type> items_of(const flatbuffers::Vector<T>* list) {
    if (list == nullptr) return {};
    return {list->begin(), list->end()};
}

}  // namespace kiln::build
