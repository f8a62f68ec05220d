#include "coordinator/graph/evaluator.hpp"

#include "common/thread_pool.hpp"
#include "tests/unit/support.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace kiln::tests {
namespace {

using namespace graph;
using Numbers = std::vector<unsigned>;

// A sum in two rounds: `terms`, and then one of two lists, by whether the terms' sum is odd.
struct Formula {
    unsigned constant = 0;
    Numbers terms;
    Numbers if_odd;
    Numbers if_even;
    unsigned modulus = 1'000'000;
    bool fails = false;
    bool suspends = false;

    const Numbers& branch(unsigned sum) const { return sum % 2 == 1 ? if_odd : if_even; }
};

// Stands for the outside world when edited between runs: only `constant` and `fails` may change.
class Graph final : Memory, Logic {
public:
    explicit Graph(std::vector<Formula> initial) : formulas(std::move(initial)), kept_(formulas.size()) {}

    void run(const Numbers& targets) {
        revision_ = Revision{static_cast<std::uint32_t>(revision_) + 1};
        visits_.assign(formulas.size(), {});
        cycles.clear();
        evaluator_ =
            std::make_unique<Evaluator>(static_cast<Memory&>(*this), static_cast<Logic&>(*this), pool_);
        for (const unsigned target : targets) evaluator_->want(NodeId{target}, no_node);
        evaluator_->run();

        REQUIRE(where([&](unsigned node) {
                    const Visits& visits = visits_[node];
                    return visits.checks > 1 || visits.results > 1 ||
                           visits.successes != (phase(node) == Phase::succeeded ? 1 : 0) ||
                           (phase(node) != Phase::untouched && !evaluator_->is_done(NodeId{node}));
                }) == Numbers{});
    }

    Evaluator& evaluator() { return *evaluator_; }
    unsigned value(unsigned node) const { return kept_[node].value; }
    Numbers computed() const {
        return where([&](unsigned node) { return visits_[node].results > 0; });
    }
    Numbers reached() const {
        return where([&](unsigned node) { return phase(node) != Phase::untouched; });
    }
    Numbers failed() const {
        return where([&](unsigned node) { return phase(node) == Phase::failed; });
    }

    std::vector<Formula> formulas;
    std::map<Numbers, Numbers> cycles;  // Sorted members, and the loop from its least node
    std::function<void(unsigned)> before_result;

private:
    struct Kept {
        unsigned value = 0;
        unsigned constant = 0;
        std::vector<Edge> edges;
        Revision computed_at = Revision::never;
        Revision changed_at = Revision::never;
    };

    // Not atomic, since the evaluator promises one thread a node.
    struct Visits {
        int checks = 0;
        int results = 0;
        int successes = 0;
    };

    Phase phase(unsigned node) const { return evaluator_->phase(NodeId{node}); }

    Numbers where(const std::function<bool(unsigned)>& holds) const {
        Numbers nodes;
        for (unsigned node = 0; node < formulas.size(); ++node) {
            if (holds(node)) nodes.push_back(node);
        }
        return nodes;
    }

    History history(NodeId node) const override {
        return {kept_[index_of(node)].computed_at, kept_[index_of(node)].edges};
    }
    Revision changed_at(NodeId node) const override { return kept_[index_of(node)].changed_at; }

    void remember(NodeId node, Edges edges, const Value& value, bool changed) override {
        Kept& kept = kept_[index_of(node)];
        kept = {static_cast<unsigned>(std::stoul(std::string(value.bytes))),
                formulas[index_of(node)].constant, std::vector(edges.begin(), edges.end()), revision_,
                changed || kept.computed_at == Revision::never ? revision_ : kept.changed_at};
    }

    bool still_holds(NodeId id) override {
        const unsigned node = index_of(id);
        ++visits_[node].checks;
        return !formulas[node].fails && formulas[node].constant == kept_[node].constant;
    }

    void compute(Evaluation& evaluation) override {
        const Formula& formula = formulas[index_of(evaluation.node())];
        unsigned sum = 0;
        if (!add(evaluation, formula.terms, sum) || !add(evaluation, formula.branch(sum), sum)) return;
        if (!formula.suspends) return conclude(evaluation, sum);
        outside_.post([this, sum, suspension = evaluation.suspend()]() mutable {
            std::move(suspension).resume([&](Evaluation& resumed) { conclude(resumed, sum); });
        });
    }

    bool add(Evaluation& evaluation, const Numbers& round, unsigned& sum) {
        for (const unsigned term : round) evaluation.need(NodeId{term});
        if (!evaluation.ready()) return false;
        if (evaluation.failed_dependency()) {
            evaluation.fail();
            return false;
        }
        for (const unsigned term : round) sum += value(term);
        return true;
    }

    void conclude(Evaluation& evaluation, unsigned sum) {
        const unsigned node = index_of(evaluation.node());
        if (before_result) before_result(node);
        ++visits_[node].results;
        if (formulas[node].fails) return evaluation.fail();
        const unsigned result = (sum + formulas[node].constant) % formulas[node].modulus;
        evaluation.succeed({std::to_string(result)}, result != value(node));
    }

    void succeeded(NodeId node) override { ++visits_[index_of(node)].successes; }

    void found_cycle(std::span<const NodeId> members, std::span<const NodeId> loop) override {
        Numbers sorted(members.size());
        std::ranges::transform(members, sorted.begin(), index_of);
        std::ranges::sort(sorted);
        Numbers& way = cycles[sorted];
        std::ranges::transform(loop, std::back_inserter(way), index_of);
        std::ranges::rotate(way, std::ranges::min_element(way));
    }

    std::vector<Kept> kept_;
    std::vector<Visits> visits_;
    Revision revision_ = Revision::never;
    TaskPool pool_{8};
    std::unique_ptr<Evaluator> evaluator_;
    ThreadPool outside_{2};
};

// From scratch and by recursion. A failure has no value, and neither has a node that is on the stack.
struct NaiveEvaluation {
    const std::vector<Formula>& formulas;
    std::map<unsigned, std::optional<unsigned>> values;

    std::optional<unsigned> value(unsigned node) {
        if (const auto [known, is_new] = values.try_emplace(node); !is_new) return known->second;
        const Formula& formula = formulas[node];
        unsigned sum = 0;
        if (!add(formula.terms, sum) || !add(formula.branch(sum), sum) || formula.fails) return std::nullopt;
        return values[node] = (sum + formula.constant) % formula.modulus;
    }

    bool add(const Numbers& round, unsigned& sum) {
        bool succeeded = true;
        for (const unsigned term : round) {
            const std::optional<unsigned> result = value(term);
            succeeded = succeeded && result.has_value();
            sum += result.value_or(0);
        }
        return succeeded;
    }
};

// Dependencies lead to higher numbers, but for the few that may close a cycle.
std::vector<Formula> random_formulas(Random& random, unsigned count, bool with_cycles) {
    std::vector<Formula> formulas(count);
    for (unsigned node = 0; node + 1 < count; ++node) {
        Formula& formula = formulas[node];
        formula = {.constant = random.below(5), .modulus = 2 + random.below(5), .suspends = random.one_in(8)};
        for (Numbers* round : {&formula.terms, &formula.if_odd, &formula.if_even}) {
            round->resize(random.one_in(25) ? 40 : random.below(3));
            for (unsigned& term : *round) {
                term = with_cycles && random.one_in(40) ? random.below(count)
                                                        : node + 1 + random.below(count - node - 1);
            }
        }
    }
    return formulas;
}

}  // namespace

TEST_CASE("the evaluator computes what is wanted once, and then only what an edit reaches") {
    Graph graph(
        {{.terms = {1, 2}}, {.terms = {3}}, {.terms = {3, 4}}, {.constant = 10}, {.constant = 1}, {}});
    graph.run({0, 0, 2});
    CHECK(graph.value(0) == 21);
    CHECK(graph.computed() == Numbers{0, 1, 2, 3, 4});
    CHECK(graph.evaluator().requester(NodeId{4}) == NodeId{2});

    graph.run({0});
    CHECK(graph.computed() == Numbers{});

    graph.formulas[4].constant = 2;
    graph.run({0});
    CHECK(graph.value(0) == 22);
    CHECK(graph.computed() == Numbers{0, 2, 4});
}

TEST_CASE("an equal result stops a change") {
    Graph graph({{.terms = {1}}, {.terms = {2}, .modulus = 10}, {.constant = 3}});
    graph.run({0});
    graph.formulas[2].constant = 13;
    graph.run({0});
    CHECK(graph.computed() == Numbers{1, 2});
    CHECK(graph.value(0) == 3);
}

TEST_CASE("a change reaches a node that was not wanted when it happened") {
    Graph graph({{.terms = {1}}, {.constant = 1}});
    graph.run({0});
    graph.formulas[1].constant = 2;
    graph.run({1});
    graph.run({0});
    CHECK(graph.computed() == Numbers{0});
    CHECK(graph.value(0) == 2);
}

TEST_CASE("a dependency that an earlier round no longer leads to is left alone") {
    Graph graph(
        {{.terms = {1}, .if_odd = {2}, .if_even = {3}}, {.constant = 1}, {.constant = 20}, {.constant = 30}});
    graph.run({0});
    CHECK(graph.value(0) == 21);

    graph.formulas[1].constant = 2;
    graph.formulas[2].fails = true;
    graph.run({0});
    CHECK(graph.reached() == Numbers{0, 1, 3});
    CHECK(graph.value(0) == 32);
}

TEST_CASE("a failure stops only its dependants, and is not remembered") {
    Graph graph({{.terms = {1, 2}}, {.constant = 1}, {.constant = 2}});
    graph.run({0});

    graph.formulas[1].fails = true;
    graph.formulas[2].constant = 5;
    graph.run({0});
    CHECK(graph.failed() == Numbers{0, 1});
    CHECK(graph.value(2) == 5);
    graph.run({0});
    CHECK(graph.computed() == Numbers{1});

    graph.formulas[1].fails = false;
    graph.run({0});
    CHECK(graph.failed() == Numbers{});
    CHECK(graph.value(0) == 6);
}

TEST_CASE("a suspended node keeps the dependencies that it had found") {
    Graph graph({{.terms = {1}}, {.terms = {2}, .suspends = true}, {.constant = 7, .suspends = true}});
    graph.run({0});
    CHECK(graph.value(0) == 7);
    graph.formulas[2].constant = 8;
    graph.run({0});
    CHECK(graph.value(0) == 8);
}

TEST_CASE("when_done calls back once the node has its value") {
    Graph graph({{.constant = 1}, {.constant = 2, .suspends = true}});
    graph.run({0});
    Numbers seen;
    for (const unsigned node : {0U, 1U})
        graph.evaluator().when_done(NodeId{node}, no_node, [&, node] { seen.push_back(graph.value(node)); });
    graph.evaluator().run();
    CHECK(seen == Numbers{1, 2});
}

TEST_CASE("an exception from the logic leaves run, whichever thread met it") {
    for (const bool suspends : {false, true}) {
        Graph graph({{.terms = {1}}, {.suspends = suspends}});
        graph.before_result = [](unsigned node) { throw Error("node {} is broken", node); };
        CHECK_THROWS_WITH_AS(graph.run({0}), "node 1 is broken", Error);
    }
}

TEST_CASE("a cycle names its members, and not what merely waits for it") {
    Graph graph(
        {{.terms = {1, 4}}, {.terms = {2}}, {.terms = {3}}, {.terms = {1}}, {.constant = 4}, {.terms = {5}}});
    graph.run({0, 5});
    CHECK(graph.cycles == std::map<Numbers, Numbers>{{{1, 2, 3}, {1, 2, 3}}, {{5}, {5}}});
    CHECK(graph.failed() == Numbers{0, 1, 2, 3, 5});
    CHECK(graph.value(4) == 4);
}

TEST_CASE("overlapping cycles are one, and a node between two cycles is in neither") {
    Graph graph({{.terms = {1}},
                 {.terms = {0, 2}},
                 {.terms = {1, 3}},
                 {.terms = {4}},
                 {.terms = {5}},
                 {.terms = {4}}});
    graph.run({0});
    REQUIRE(graph.cycles.size() == 2);
    const Numbers& loop = graph.cycles.at({0, 1, 2});
    CHECK((loop == Numbers{0, 1} || loop == Numbers{1, 2}));
    CHECK(graph.cycles.at({4, 5}) == Numbers{4, 5});
    CHECK(graph.failed().size() == 6);
}

TEST_CASE("a dependency that changes direction is no cycle") {
    Graph graph(
        {{.constant = 10, .terms = {2}, .if_odd = {1}}, {.terms = {2}, .if_even = {0}}, {.constant = 1}});
    graph.run({0, 1});
    graph.formulas[2].constant = 2;
    graph.run({0, 1});
    CHECK(graph.failed() == Numbers{});
    CHECK(graph.value(1) == 14);
}

TEST_CASE("neither depth nor width is limited") {
    constexpr unsigned count = 100'000;
    std::vector<Formula> formulas(count + 1, {.constant = 1});
    SUBCASE("a chain") {
        for (unsigned node = 0; node < count; ++node) formulas[node].terms = {node + 1};
    }
    SUBCASE("one wide node") {
        formulas[0].terms.resize(count);
        std::iota(formulas[0].terms.begin(), formulas[0].terms.end(), 1);
    }
    Graph graph(std::move(formulas));
    graph.run({0});
    CHECK(graph.value(0) == count + 1);
    graph.formulas[count].constant = 2;
    graph.run({0});
    CHECK(graph.value(0) == count + 2);
}

TEST_CASE("a very long cycle is found") {
    constexpr unsigned count = 50'000;
    std::vector<Formula> formulas(count);
    for (unsigned node = 0; node < count; ++node) formulas[node].terms = {(node + 1) % count};
    Graph graph(std::move(formulas));
    graph.run({0});
    REQUIRE(graph.cycles.size() == 1);
    CHECK(graph.cycles.begin()->second.size() == count);
}

TEST_CASE("after any edits, the evaluator agrees with a naive evaluation") {
    constexpr unsigned count = 120;
    for (unsigned seed = 0; seed < 30; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        Graph graph(random_formulas(random, count, seed % 2 == 1));
        for (int step = 0; step < 15; ++step) {
            const Numbers targets = {random.below(5), random.below(20), random.below(count)};
            graph.run(targets);

            NaiveEvaluation naive{graph.formulas};
            for (const unsigned target : targets) naive.value(target);
            Numbers reached, failed, wrong;
            for (const auto& [node, value] : naive.values) {
                reached.push_back(node);
                if (!value) failed.push_back(node);
                if (value && *value != graph.value(node)) wrong.push_back(node);
            }
            REQUIRE(graph.reached() == reached);
            REQUIRE(graph.failed() == failed);
            REQUIRE(wrong == Numbers{});

            for (Formula& formula : graph.formulas) {
                if (random.one_in(20)) formula.constant = random.below(5);
                formula.fails = random.one_in(formula.fails ? 2 : 300);
            }
        }
    }
}

}  // namespace kiln::tests
