#include "coordinator/state/store.hpp"

#include "common/stamp.hpp"
#include "coordinator/graph/task_pool.hpp"
#include "tests/unit/support.hpp"

#include <algorithm>

namespace kiln::tests {
namespace {

using graph::Edge;
using graph::NodeId;
using state::Store;

constexpr std::uint8_t kind = 1;

class StateFolder : public Scratch {
public:
    // With a revision begun.
    std::unique_ptr<Store> open(Store::Access access = Store::Access::read_write) {
        auto store = std::make_unique<Store>(root(), access, pool);
        store->begin_revision();
        return store;
    }

    graph::TaskPool pool{4};
};

void put(Store& store, std::string_view name, std::string_view value, const Texts& dependencies = {}) {
    std::vector<Edge> edges;
    for (const std::string& other : dependencies)
        edges.emplace_back(store.intern(kind, other), Edge::Role::starts_round);
    const NodeId node = store.intern(kind, name);
    store.remember(node, edges, {value}, store.view(node).value() != value);
}

// All that is remembered, without the ids, which compaction changes.
Texts contents(const Store& store) {
    Texts lines;
    for (std::uint32_t number = 0; number < store.size(); ++number) {
        const state::NodeView node = store.view(NodeId{number});
        const state::Record& record = node.record;
        if (record.computed_at == graph::Revision::never) continue;
        std::string& line = lines.emplace_back(
            fmt::format("{}={} changed {} computed {}", node.name(), node.value().substr(0, 20),
                        static_cast<unsigned>(record.changed_at), static_cast<unsigned>(record.computed_at)));
        for (const Edge edge : node.edges()) line += fmt::format(" <{}", store.view(edge.node()).name());
    }
    std::ranges::sort(lines);
    return lines;
}

// Compaction happens only once the journal is large.
void compact(Store& store, const Texts& roots) {
    put(store, "ballast", std::string(100'000, 'x'));
    store.compact([&](NodeId node) { return std::ranges::count(roots, store.view(node).name()) > 0; });
}

}  // namespace

TEST_CASE_FIXTURE(StateFolder, "every field of a record comes back, from the journal and from a snapshot") {
    const std::string value("a\0b\xff", 4);
    auto store = open();
    put(*store, "dropped", "so that ids change");
    const std::vector<Edge> edges = {{store->intern(2, "node"), Edge::Role::starts_round},
                                     {store->intern(kind, ""), Edge::Role::continues_round},
                                     {store->intern(kind, "never computed"), Edge::Role::link}};
    store->remember(store->intern(kind, "node"), edges, {value, 0x1122334455667788, 0x81}, true);
    SUBCASE("journal") {}
    SUBCASE("snapshot") {
        compact(*store, {"node"});
        CHECK(!has("journal"));
    }
    store.reset();

    store = open();
    const state::NodeView node = store->view(store->intern(kind, "node"));
    CHECK(node.value() == value);
    CHECK(node.record.stamp == 0x1122334455667788);
    CHECK(node.record.flags == 0x81);
    CHECK(std::ranges::equal(node.edges(),
                             std::vector<Edge>{{store->intern(2, "node"), Edge::Role::starts_round},
                                               {store->intern(kind, ""), Edge::Role::continues_round},
                                               {store->intern(kind, "never computed"), Edge::Role::link}}));
    CHECK(!store->find(3, "node"));
}

TEST_CASE_FIXTURE(StateFolder, "compaction keeps what the roots lead to, and revisions go on from it") {
    auto store = open();
    put(*store, "unused", "0");
    put(*store, "leaf", "1");
    put(*store, "middle", "2", {"leaf"});
    put(*store, "root", "3", {"middle"});
    compact(*store, {"root"});

    store = open();
    CHECK(store->size() == 3);
    put(*store, "leaf", "4");
    put(*store, "middle", "2", {"leaf"});
    put(*store, "new", "5", {"root"});
    store->flush();
    CHECK(contents(*open()) == Texts{"leaf=4 changed 2 computed 2", "middle=2 changed 1 computed 2 <leaf",
                                     "new=5 changed 2 computed 2 <root",
                                     "root=3 changed 1 computed 1 <middle"});
}

TEST_CASE_FIXTURE(StateFolder, "a journal that outlived its compaction is ignored") {
    auto store = open();
    put(*store, "dropped", "0");
    put(*store, "root", "old");
    store->flush();
    const std::string journal = read("journal");
    store->begin_revision();
    put(*store, "root", "new");
    compact(*store, {"root"});
    write("journal", journal);
    CHECK(contents(*open()) == Texts{"root=new changed 2 computed 2"});
}

TEST_CASE_FIXTURE(StateFolder, "nothing is written when nothing changed, or by a reader") {
    open().reset();
    CHECK(std::filesystem::is_empty(root()));

    const auto build = [&](Store::Access access, std::string_view leaf) {
        const auto store = open(access);
        store->intern(kind, "only looked up");
        put(*store, "leaf", leaf);
        put(*store, "root", "2", {"leaf"});
        store->compact([](NodeId) { return true; });
        return read("journal");
    };
    const std::string journal = build(Store::Access::read_write, "1");
    CHECK((build(Store::Access::read_write, "1") == journal));
    CHECK((build(Store::Access::read_only, "edited") == journal));
    CHECK(!has("snapshot"));
}

TEST_CASE_FIXTURE(StateFolder, "a forgotten node is new when it comes back") {
    put(*open(), "node", "1");
    auto store = open();
    store->forget(store->intern(kind, "node"));
    store->flush();

    store = open();
    CHECK(contents(*store) == Texts{});
    store->remember(store->intern(kind, "node"), {}, {"1"}, false);
    CHECK(contents(*store) == Texts{"node=1 changed 3 computed 3"});
}

TEST_CASE_FIXTURE(StateFolder, "a cut or damaged journal gives the state before the damage") {
    std::vector<std::size_t> ends = {0};
    std::vector<Texts> states = {{}};
    const auto step = [&](std::string_view name, std::string_view value, const Texts& dependencies) {
        const auto store = open();
        put(*store, name, value, dependencies);
        store->flush();
        ends.push_back(read("journal").size());
        states.push_back(contents(*store));
    };
    step("leaf", "one", {});
    step("root", "two", {"leaf"});
    step("leaf", "a longer value", {});
    step("root", "two", {"leaf"});
    const std::string journal = read("journal");

    for (std::size_t position = 0; position < journal.size(); ++position) {
        CAPTURE(position);
        const auto intact = std::ranges::count_if(ends, [&](std::size_t end) { return end <= position; });
        const Texts& expected = states[static_cast<std::size_t>(intact - 1)];
        std::string flipped = journal;
        flipped[position] = static_cast<char>(flipped[position] ^ (1 << position % 7));
        for (const std::string& damaged : {journal.substr(0, position), flipped}) {
            write("journal", damaged);
            REQUIRE(contents(*open(Store::Access::read_only)) == expected);
        }
    }

    write("journal", journal.substr(0, ends[2] - 3));
    put(*open(), "later", "3");
    CHECK(contents(*open()) == Texts{"later=3 changed 2 computed 2", "leaf=one changed 1 computed 1"});
}

TEST_CASE_FIXTURE(StateFolder, "a damaged snapshot is reported, and the state starts afresh") {
    auto store = open();
    put(*store, "root", "1");
    compact(*store, {"root"});
    put(*open(), "in the journal", "2", {"root"});
    const std::string snapshot = read("snapshot");

    for (std::size_t position = 0; position < snapshot.size(); ++position) {
        CAPTURE(position);
        std::string flipped = snapshot;
        flipped[position] ^= 0x10;
        for (const std::string& damaged : {snapshot.substr(0, position), flipped}) {
            write("snapshot", damaged);
            store = open(Store::Access::read_only);
            REQUIRE(store->was_damaged());
            REQUIRE(store->size() == 0);
        }
    }

    put(*open(), "fresh", "3");
    store = open();
    CHECK(!store->was_damaged());
    CHECK(contents(*store) == Texts{"fresh=3 changed 1 computed 1"});
}

TEST_CASE_FIXTURE(StateFolder, "threads that intern the same names get the same dense ids") {
    constexpr std::size_t count = 5000;
    auto store = open();
    pool.for_each(4 * count, [&](std::size_t i) { store->intern(kind, std::to_string(i / 4)); });
    CHECK(store->size() == count);
    pool.for_each(count, [&](std::size_t i) { put(*store, std::to_string(i), std::to_string(i * i)); });
    store->flush();

    for (const bool from_snapshot : {false, true}) {
        store = open();
        REQUIRE(has("snapshot") == from_snapshot);
        for (std::size_t i = 0; i < count; ++i)
            REQUIRE(store->view(store->intern(kind, std::to_string(i))).value() == std::to_string(i * i));
        store->compact([](NodeId) { return true; });
    }
}

TEST_CASE_FIXTURE(StateFolder, "flush reports a journal that cannot be written") {
    const auto store = open();
    make_folders(path("journal"));
    put(*store, "node", "1");
    CHECK_THROWS_WITH_AS(store->flush(), doctest::Contains("journal: cannot write"), Error);
}

}  // namespace kiln::tests
