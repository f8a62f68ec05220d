#include "coordinator/build/dependencies.hpp"

#include "common/name.hpp"
#include "coordinator/build/history.hpp"

#include <deque>
#include <unordered_set>

namespace kiln::build {
namespace {

class Finder {
public:
    Finder(const Workspace& workspace, const project::Platform& platform)
        : workspace_(workspace), nodes_(workspace.nodes), platform_(platform) {}

    std::vector<Dependency> forwards(const DependencyQuestion& question) {
        const std::optional<NodeId> start = find_success(workspace_, platform_, question.name);
        if (!start) {
            throw Error(
                "'{}' is not the name of an output that has been built for {}; for what uses a source, add "
                "--reverse",
                question.name, platform_.name);
        }
        for (enqueue(*start); !due_.empty(); due_.pop_front()) {
            for_each_dependency(nodes_, platform_, due_.front(), [&](NodeId node, std::string_view role) {
                add(due_.front(), node, role);
                if (question.is_recursive && nodes_.has(node, flag::derived)) enqueue(nodes_.action_of(node));
            });
        }
        return std::move(found_);
    }

    std::vector<Dependency> backwards(const DependencyQuestion& question) {
        struct Use {
            NodeId user;
            NodeId node;
            std::string_view role;
        };
        // A tool's file is recorded where links lead.
        const std::string real = question.name.starts_with('/') ? real_path(question.name) : question.name;
        std::vector<Use> direct;
        std::unordered_multimap<NodeId, Use> by_action;
        for (std::uint32_t number = 0; number < workspace_.store.size(); ++number) {
            const NodeId user{number};
            if (!nodes_.has(user, flag::action) || nodes_.platform(user) != platform_.name) continue;
            for_each_dependency(nodes_, platform_, user, [&](NodeId node, std::string_view role) {
                if (nodes_.text(node) == question.name || nodes_.text(node) == real)
                    direct.push_back({user, node, role});
                if (question.is_recursive && nodes_.has(node, flag::derived))
                    by_action.emplace(nodes_.action_of(node), Use{user, node, role});
            });
        }
        if (direct.empty() && !find_success(workspace_, platform_, question.name) &&
            !status_of(
                (question.name.starts_with('/') ? question.name : workspace_.sources.path_of(question.name))
                    .c_str()))
            throw Error("'{}' does not exist, and no action has looked for it", question.name);

        const auto take = [&](std::vector<Use> uses) {
            std::ranges::sort(uses, {}, [&](const Use& use) {
                return std::tuple(nodes_.text(use.user), nodes_.text(use.node), use.role);
            });
            for (const Use& use : uses) {
                add(use.user, use.node, use.role);
                enqueue(use.user);
            }
        };
        for (take(std::move(direct)); !due_.empty(); due_.pop_front()) {
            std::vector<Use> uses;
            for (auto [use, end] = by_action.equal_range(due_.front()); use != end; ++use)
                uses.push_back(use->second);
            take(std::move(uses));
        }
        return std::move(found_);
    }

private:
    void add(NodeId user, NodeId node, std::string_view role) {
        Dependency dependency{nodes_.label(user), nodes_.label(node), role, type_of(nodes_, node)};
        if (added_.insert(dependency).second) found_.push_back(std::move(dependency));
    }

    void enqueue(NodeId action) {
        if (nodes_.has(action, flag::action) && seen_.insert(action).second) due_.push_back(action);
    }

    const Workspace& workspace_;
    const Nodes& nodes_;
    const project::Platform& platform_;
    std::deque<NodeId> due_;
    std::unordered_set<NodeId> seen_;
    std::set<Dependency> added_;
    std::vector<Dependency> found_;
};

}  // namespace

void for_each_dependency(const Nodes& nodes, const project::Platform& platform, NodeId action,
                         const std::function<void(NodeId, std::string_view role)>& visit) {
    const stored::Action& record = *nodes.action(action);
    const graph::Edges edges = nodes.view(action).edges();
    const graph::Edges own = dependencies_in(edges).last(record.static_count() + record.observation_count());
    std::optional<NodeId> tool_set;
    for (std::size_t i = 0; i < own.size(); ++i) {
        const NodeId node = own[i].node();
        if (nodes.kind(node) == Kind::tool_set) {
            tool_set = node;
        } else if (nodes.kind(node) == Kind::closure) {
            for (const wire::Member* member : items_of(nodes.value(node)->closure()->members()))
                visit(nodes.content(platform, view_of(member->name())), "closure");
        } else if (nodes.kind(node) == Kind::contents) {
            for (const graph::Edge part : nodes.view(node).edges().subspan(1)) visit(part.node(), "static");
        } else {
            visit(node, i < record.static_count() ? "static" : "dynamic");
        }
    }
    for (const graph::Edge link : links_in(edges)) visit(link.node(), "runtime");
    for (const graph::Edge part : tool_set ? nodes.view(*tool_set).edges() : graph::Edges()) {
        if (nodes.kind(part.node()) != Kind::sandbox) visit(part.node(), "tool");
    }
}

std::string_view type_of(const Nodes& nodes, NodeId node) {
    const Kind kind = nodes.kind(node);
    if (kind == Kind::folder || kind == Kind::system_listing) return "listing";
    if (kind == Kind::glob) return "glob";
    if (kind == Kind::library) return "library";
    if (kind == Kind::open_reference) return "open";
    const stored::Value* value = nodes.value(node);
    // Only a runtime dependency can be unexamined.
    if (value == nullptr || nodes.has(node, flag::derived)) return "output";
    if (value->type() != wire::EntryType::none) return wire::EnumNameEntryType(value->type());
    return value->present() ? "source" : "absent";
}

std::vector<Dependency> find_dependencies(const Workspace& workspace, const project::Platform& platform,
                                          const DependencyQuestion& question) {
    Finder finder(workspace, platform);
    return question.is_reverse ? finder.backwards(question) : finder.forwards(question);
}

}  // namespace kiln::build
