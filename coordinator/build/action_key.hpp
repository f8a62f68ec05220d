// An action's key: a digest of all that can affect its result. The same calls that hash it compare it
// with a recorded one, so an explanation cannot disagree with a decision.
#pragma once

#include "coordinator/build/processors.hpp"

namespace kiln::build {

class ActionKey {
public:
    using Marks = std::span<const std::uint32_t>;

    // `recorded` may be empty. `is_last_run` says that it is of the run that the graph remembers.
    ActionKey(const Nodes& nodes, Marks recorded, bool is_last_run)
        : nodes_(&nodes), recorded_(recorded), is_last_run_(is_last_run) {}

    // What the rule says, with the nodes of its input and needs.
    void add_job(const Processor& processor, const wire::JobT& job,
                 std::span<const NodeId> static_dependencies);
    // The same for a tool. `terms` is all else of the project file that shapes its world.
    void add_job(std::string_view terms, const wire::JobT& job, std::span<const NodeId> static_dependencies);
    // A file, listing or glob that the action asked about.
    void add_node(NodeId node);

    Digest digest() const { return Hasher(hasher_).finish(); }
    const std::vector<std::uint32_t>& marks() const { return marks_; }
    // The first part so far that is not as recorded, in words. Empty if there is none.
    const std::string& difference() const { return difference_; }

private:
    void add_names(const wire::JobT& job, std::span<const NodeId> static_dependencies);
    // Returns true if this part is the first to differ.
    bool add(char part, std::string_view subject, std::string_view value);
    std::string describe_change(NodeId node) const;

    const Nodes* nodes_;
    Marks recorded_;
    bool is_last_run_;
    Hasher hasher_;
    std::vector<std::uint32_t> marks_;
    std::string difference_;
};

}  // namespace kiln::build
