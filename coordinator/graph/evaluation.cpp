#include "coordinator/graph/evaluation.hpp"

#include "coordinator/graph/evaluator.hpp"

#include <algorithm>
#include <stdexcept>

namespace kiln::graph {

void Suspension::resume(const std::function<void(Evaluation&)>& step) && {
    evaluator_->resume(node_, std::move(edges_), step);
}

void Suspension::restart() && {
    evaluator_->spawn_advance(node_);
    evaluator_->pool_.release();
}

void Evaluation::need(NodeId dependency) {
    if (edges_.empty()) edges_.reserve(8);
    edges_.emplace_back(
        dependency, edges_.size() == round_start_ ? Edge::Role::starts_round : Edge::Role::continues_round);
}

bool Evaluation::ready() {
    const Edges round = Edges(edges_).subspan(round_start_);
    round_start_ = edges_.size();
    return evaluator_.await(node_, round, depth_);
}

void Evaluation::get(NodeId dependency) {
    // Saves the usual repeats without making a long list quadratic.
    const Edges recent = Edges(edges_).last(std::min<std::size_t>(edges_.size(), 16));
    if (std::ranges::find(recent, dependency, &Edge::node) == recent.end()) need(dependency);
    if (!ready()) throw NotReady();
}

void Evaluation::rewind(std::size_t count) {
    edges_.erase(edges_.begin() + static_cast<std::ptrdiff_t>(count), edges_.end());
    round_start_ = count;
}

std::optional<NodeId> Evaluation::failed_dependency() const {
    for (const Edge edge : dependencies_in(edges_)) {
        if (evaluator_.phase(edge.node()) == Phase::failed) return edge.node();
    }
    return std::nullopt;
}

void Evaluation::succeed(const Value& value, bool changed) {
    if (failed_dependency()) throw std::logic_error("a node succeeded although a dependency failed");
    evaluator_.memory_.remember(node_, edges_, value, changed);
    outcome_ = Outcome::succeeded;
}

Suspension Evaluation::suspend() {
    outcome_ = Outcome::suspended;
    evaluator_.pool_.hold();
    return {evaluator_, node_, std::move(edges_)};
}

}  // namespace kiln::graph
