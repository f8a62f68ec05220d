#include "coordinator/build/closure_node.hpp"

#include "common/name.hpp"
#include "coordinator/build/graph_tree.hpp"
#include "coordinator/build/history.hpp"
#include "coordinator/build/summary.hpp"
#include "coordinator/project/glob.hpp"
#include "coordinator/project/references.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace kiln::build {

// A walk goes outwards from the roots, a round at a time. It lasts from one attempt to the next, so that a
// deep closure is not walked again after each wait.
struct ClosureWalk {
    struct Step {
        NodeId node;
        NodeId referrer;  // no_node for a root
    };

    bool has_started = false;
    std::vector<Step> frontier;
    std::vector<std::vector<NodeId>> rounds;
    std::unordered_set<std::string_view> seen;

    std::vector<wire::MemberT> members;
    std::set<std::string> roots, other_packs, bindings;
    NodeId failed = graph::no_node;  // With nothing to stand in for it
    std::set<std::string> errors;
    bool uses_placeholders = false;
};

namespace {

using graph::Evaluation;
using Step = ClosureWalk::Step;

class ClosureNode {
public:
    ClosureNode(Pass& pass, Evaluation& evaluation)
        : pass_(pass),
          nodes_(pass.nodes),
          evaluation_(evaluation),
          platform_(pass.platform_of(evaluation.node())),
          tree_(pass, evaluation, platform_),
          walk_(pass.closure_walks.of(evaluation.node(), [] { return ClosureWalk(); })) {}

    void compute() {
        evaluation_.get(pass_.config);
        const std::string_view name = nodes_.text(evaluation_.node());
        const std::optional<project::Derivation> action =
            project::Resolver(platform_, tree_).derivation(name);
        if (!pass_.ready(evaluation_)) return;
        const project::Rule* maker = action ? action->rule : nullptr;
        if (!action || !maker->closure)
            throw Error("'{}' is under `without`, but no rule builds it from a closure", name);
        rule_ = &*maker->closure;
        action_ = *action;
        outputs_ = action_.outputs();

        const std::vector<NodeId> roots = need_roots();
        if (!need_bases()) return;
        if (!std::exchange(walk_->has_started, true)) start_from(roots);
        const std::size_t first_member = evaluation_.dependencies().size();
        while (!walk_->frontier.empty()) {
            if (!take_round()) return;
            evaluation_.rewind(first_member);
        }
        pass_.closure_walks.drop(evaluation_.node());
        conclude();
    }

private:
    const project::ClosureRule& rule() const { return *rule_; }
    bool has_failed(NodeId node) const { return pass_.evaluator.phase(node) == graph::Phase::failed; }
    bool is_missing(NodeId node) const { return has_failed(node) || !nodes_.value(node)->present(); }

    // Gives a node for each name and each glob, and makes the globs dependencies.
    std::vector<NodeId> need_roots() {
        std::vector<NodeId> roots;
        const auto add = [&](const project::Pattern& root, Kind kind_of_glob) {
            if (!root.is_glob())
                return roots.push_back(
                    nodes_.content(platform_, normalize_name(root.expand(action_.bindings))));
            const std::string glob = project::Glob::normalize(root.expand_as_glob(action_.bindings));
            evaluation_.need(roots.emplace_back(nodes_.get(kind_of_glob, platform_, glob)));
        };
        if (action_.rule->packs_its_dependencies()) {
            if (!action_.input.empty()) roots.push_back(nodes_.content(platform_, action_.input));
            for (const project::Pattern& need : action_.rule->needs) add(need, Kind::glob);
        }
        for (const project::Pattern& root : rule().roots) add(root, Kind::target_glob);
        return roots;
    }

    // The bases' own bases count too. A base is known by its closure, so its bytes can change without this
    // one's.
    bool need_bases() {
        const auto add = [&](const std::string& name) {
            const auto [base, is_new] = bases_.emplace(name, nodes_.get(Kind::closure, platform_, name));
            if (is_new) evaluation_.need(base->second);
        };
        for (const project::Pattern& base : rule().bases) {
            // So that one rule can make both a pack and the others that leave its members out.
            const std::string name = normalize_name(base.expand(action_.bindings));
            if (!is_output_of(outputs_, name)) add(name);
        }
        // If a base fails, the walk is still made, so that one build finds every broken asset.
        if (!evaluation_.ready()) return false;
        std::erase_if(bases_, [this](const auto& base) { return has_failed(base.second); });
        for (const auto& [name, base] : std::map(bases_)) {
            for (const flatbuffers::String* further : items_of(nodes_.value(base)->closure()->bases()))
                add(further->str());
        }
        return evaluation_.ready();
    }

    void start_from(const std::vector<NodeId>& roots) {
        const auto add = [&](NodeId root) {
            if (reach(root, graph::no_node)) walk_->roots.emplace(nodes_.text(root));
        };
        for (const NodeId root : roots) {
            if (nodes_.kind(root) < Kind::glob) {
                add(root);
                continue;
            }
            if (has_failed(root)) continue;
            for (const graph::Edge match : links_in(nodes_.view(root).edges())) add(match.node());
        }
    }

    // Returns false where the walk stops.
    bool reach(NodeId node, NodeId referrer) {
        const std::string_view name = nodes_.text(node);
        if (walk_->seen.contains(name)) return true;
        if (is_output_of(outputs_, name)) return false;
        if (rule().is_pack && project::may_be_pack(platform_, name)) {
            walk_->other_packs.emplace(name);
            return false;
        }
        walk_->seen.insert(name);
        walk_->frontier.push_back({node, referrer});
        return true;
    }

    // Changes nothing in the walk unless it returns true.
    bool take_round() {
        for (const Step& step : walk_->frontier) evaluation_.need(step.node);
        if (!evaluation_.ready()) return false;
        std::vector<NodeId> sources;
        for (const Step& step : walk_->frontier)
            sources.push_back(is_missing(step.node) ? stand_in_for(step.node) : step.node);
        for (const NodeId source : sources) evaluation_.need(source);
        if (!evaluation_.ready()) return false;

        const std::vector<Step> steps = std::exchange(walk_->frontier, {});
        std::vector<NodeId> emitters;
        for (std::size_t i = 0; i < steps.size(); ++i) {
            if (!can_take(steps[i], sources[i])) continue;
            const NodeId emitter = nodes_.action_of(sources[i]);
            if (emitter != sources[i]) emitters.push_back(emitter);
            take(steps[i].node, sources[i], emitter);
        }
        walk_->rounds.push_back(std::move(sources));
        walk_->rounds.push_back(std::move(emitters));
        return true;
    }

    // The node itself if nothing may stand in for it. In a dry run, or when another pass follows, it may yet
    // succeed.
    NodeId stand_in_for(NodeId node) {
        if (!action_.rule->packs_its_dependencies() || pass_.options.executor == nullptr ||
            pass_.wants_retry())
            return node;
        const std::optional<std::string> name =
            project::Resolver(platform_, tree_).placeholder_for(nodes_.text(node));
        return name ? nodes_.content(platform_, *name) : node;
    }

    bool can_take(const Step& step, NodeId source) {
        const bool is_root = step.referrer == graph::no_node;
        if (!is_missing(source) && (is_root || source != step.node || nodes_.has(source, flag::derived)))
            return true;
        if (has_failed(source)) {
            walk_->failed = source;
        } else {
            walk_->errors.insert(fmt::format(
                "{}, but {}",
                source != step.node ? fmt::format("'{}' needs its placeholder", nodes_.text(step.node))
                : is_root
                    ? fmt::format("{}: its closure starts at '{}'", action_.rule->place, nodes_.text(source))
                    : fmt::format("'{}' refers to '{}'", nodes_.text(step.referrer), nodes_.text(source)),
                describe_underived(nodes_, source)));
        }
        return false;
    }

    void take(NodeId node, NodeId source, NodeId emitter) {
        wire::MemberT member;
        member.name = nodes_.text(node);
        if (source != node) member.stand_in = nodes_.text(source);
        walk_->uses_placeholders = walk_->uses_placeholders || source != node;
        const Content content = content_of(*nodes_.value(source));
        member.digest = content.digest;
        member.size = content.size;
        member.executable = content.executable;

        for (const graph::Edge link : links_in(nodes_.view(emitter).edges())) {
            for (const NodeId target : targets_of(link.node(), node)) {
                if (target == node) continue;
                reach(target, node);
                member.references.emplace_back(nodes_.text(target));
            }
        }
        std::ranges::sort(member.references);
        member.references.erase(std::ranges::unique(member.references).begin(), member.references.end());
        if (!is_in_a_base(member.name)) walk_->members.push_back(std::move(member));
    }

    std::vector<NodeId> targets_of(NodeId link, NodeId referrer) {
        if (nodes_.kind(link) != Kind::open_reference) return {link};
        std::vector<NodeId> targets;
        try {
            for (const std::string& name :
                 project::bind_reference(platform_, action_, nodes_.text(link), walk_->bindings))
                targets.push_back(nodes_.get(Kind::name, platform_, name));
        } catch (const Error& error) {
            walk_->errors.insert(fmt::format("'{}' refers to '{}', but {}", nodes_.text(referrer),
                                             nodes_.text(link), error.what()));
        }
        return targets;
    }

    bool is_in_a_base(const std::string& name) const {
        return std::ranges::any_of(bases_, [&](const auto& base) {
            const auto* members = nodes_.value(base.second)->closure()->members();
            return members != nullptr && members->LookupByKey(name.c_str()) != nullptr;
        });
    }

    void conclude() {
        if (!walk_->errors.empty()) {
            constexpr std::size_t most_shown = 20;
            std::vector<std::string> shown(walk_->errors.begin(), walk_->errors.end());
            if (const std::size_t count = shown.size(); count > most_shown) {
                shown.resize(most_shown);
                shown.push_back(fmt::format("and {} more", count - most_shown));
            }
            throw Error("{}", fmt::join(shown, "\n"));
        }
        if (walk_->failed != graph::no_node) walk_->rounds = {{walk_->failed}};
        for (const std::vector<NodeId>& round : walk_->rounds) {
            for (const NodeId node : round) evaluation_.need(node);
            std::ignore = evaluation_.ready();
        }
        if (!pass_.ready(evaluation_)) return;
        // What failed cannot be a dependency, so nothing would tell when it is mended: such a closure never
        // stands.
        if (walk_->uses_placeholders) evaluation_.rewind(0);
        nodes_.succeed(evaluation_, value(), walk_->uses_placeholders ? flag::provisional : 0);
    }

    stored::ValueT value() {
        stored::ValueT value;
        value.present = true;
        wire::ClosureT& closure = *(value.closure = std::make_unique<wire::ClosureT>());
        closure.members = std::move(walk_->members);
        std::ranges::sort(closure.members, {}, &wire::MemberT::name);
        closure.roots.assign(walk_->roots.begin(), walk_->roots.end());
        closure.other_packs.assign(walk_->other_packs.begin(), walk_->other_packs.end());
        closure.bindings.assign(walk_->bindings.begin(), walk_->bindings.end());
        for (const auto& [name, base] : bases_) closure.bases.push_back(name);
        closure.replaces_input = action_.rule->packs_its_dependencies();
        for (const wire::MemberT& member : closure.members) value.size += member.size;
        value.digest = digest_of(bytes_in(wire::pack(closure)));
        return value;
    }

    Pass& pass_;
    const Nodes& nodes_;
    Evaluation& evaluation_;
    const project::Platform& platform_;
    GraphTree tree_;
    std::shared_ptr<ClosureWalk> walk_;
    project::Derivation action_;
    const project::ClosureRule* rule_ = nullptr;
    std::vector<std::string> outputs_;
    std::map<std::string, NodeId> bases_;
};

}  // namespace

void compute_closure(Pass& pass, Evaluation& evaluation) {
    ClosureNode(pass, evaluation).compute();
}

}  // namespace kiln::build
