#include "coordinator/cache/cache.hpp"
#include "common/text.hpp"
#include "coordinator/cache/contents.hpp"
#include "coordinator/cache/manifest.hpp"
#include "tests/unit/support.hpp"

#include <map>

namespace kiln::tests {
namespace {

using namespace cache;

class MemoryStore final : public Store {
public:
    std::optional<std::string> get(const ObjectName& name) override {
        ++gets;
        if (is_failing) throw Error("broken");
        return has(name) ? std::optional(files[name.path()]) : std::nullopt;
    }
    bool has(const ObjectName& name) override { return files.contains(name.path()); }
    void put(const ObjectName& name, std::string_view bytes) override { files[name.path()] = bytes; }

    std::map<std::string, std::string> files;
    bool is_failing = false;
    unsigned gets = 0;
};

class Cached : public Scratch {
public:
    stored::EntryT pack(const Texts& contents) {
        stored::EntryT entry;
        for (const std::string& content : contents) {
            wire::OutputT& file = entry.files.emplace_back();
            file.path = write(std::to_string(entry.files.size()), content);
            file.digest = digest_of(content);
            file.size = content.size();
        }
        REQUIRE(pack_files(entry, [&](const Digest& digest, std::string_view bytes) {
            CHECK(bytes.size() <= max_blob_size);
            tier.write_sealed(blob_name(digest), seal(blob_name(digest), bytes));
        }));
        return entry;
    }

    MemoryStore* store = new MemoryStore;
    Texts warnings;
    Tier tier{std::unique_ptr<Store>(store), {.is_writable = true}, [this](const std::string& text) {
                  warnings.push_back(text);
              }};
};

stored::EntryT entry_that_read(const std::string& name, unsigned version) {
    stored::EntryT entry;
    entry.observations.emplace_back().name = name;
    entry.key = digest_of(name + std::to_string(version));
    return entry;
}

}  // namespace

TEST_CASE_FIXTURE(Cached, "files of any mix of sizes come back whole") {
    const std::array<std::size_t, 8> sizes = {
        0, 1, 4096, 4097, (256 << 10) - 1, 256 << 10, max_blob_size, max_blob_size + 1};
    const std::string noise = Random(0).bytes(max_blob_size + 100);
    for (unsigned seed = 0; seed < 25; ++seed) {
        Random random(seed);
        Texts contents(random.below(5));
        for (std::string& content : contents)
            content = noise.substr(random.below(99), sizes.at(random.below(sizes.size())));
        stored::EntryT entry = pack(contents);
        REQUIRE(unpack_files(tier, entry, path("staged-")));
        for (std::size_t i = 0; i < contents.size(); ++i) {
            CHECK((File::open(entry.files[i].path).read_all() == contents[i]));
            remove_file(entry.files[i].path);
        }
    }
}

TEST_CASE_FIXTURE(Cached, "a file that is not what its digest says is neither packed nor unpacked") {
    stored::EntryT entry = pack({"first", std::string(300 << 10, 'x')});
    entry.files.back().digest = digest_of("another");
    CHECK(!unpack_files(tier, entry, path("staged-")));
    CHECK(!has("staged-1"));
    entry.files.front().path = write("edited", "frist");
    CHECK(!pack_files(entry, [](const Digest&, std::string_view) {}));
}

TEST_CASE("no cut, flipped bit or other name opens as something else") {
    const std::string bytes = "some bytes, some bytes, some bytes, some bytes";
    for (const ObjectName& name : {blob_name(digest_of(bytes)), manifest_name({})}) {
        const std::string file = seal(name, bytes);
        CHECK(unseal(name, file) == bytes);
        CHECK(!unseal({name.folder, digest_of("other")}, file));
        CHECK(ObjectName::parse(name.path()).value_or(ObjectName()).digest == name.digest);
        for (std::size_t bit = 0; bit < 8 * file.size(); ++bit) {
            std::string flipped = file;
            flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
            CHECK(unseal(name, flipped).value_or(bytes) == bytes);
            CHECK(!unseal(name, file.substr(0, bit / 8)));
        }
    }
}

TEST_CASE_FIXTURE(Cached, "many versions of one list of questions do not push out another list") {
    add_entry(tier, {}, entry_that_read("rare", 0));
    for (unsigned version = 0; version < 40; ++version)
        add_entry(tier, {}, entry_that_read("common", version));
    const auto manifest = tier.read_table<stored::ManifestT>(manifest_name({})).value_or(stored::ManifestT());
    REQUIRE(manifest.entries.size() == 16);
    CHECK(manifest.entries.front().key == entry_that_read("common", 39).key);
    CHECK(manifest.entries.back().key == entry_that_read("rare", 0).key);
    CHECK(tier.has(older_entry_name(manifest, entry_that_read("common", 0).key)));
}

TEST_CASE_FIXTURE(Cached, "a store is left alone after five faults in a row") {
    for (const bool is_failing : {true, true, true, true, false, true, true, true, true, true}) {
        store->is_failing = is_failing;
        CHECK(tier.can_read());
        tier.read({});
    }
    tier.read({});
    CHECK(!tier.can_write());
    CHECK(store->gets == 10);
}

TEST_CASE_FIXTURE(Scratch, "what pays is learned for each rule, and known to the next build") {
    struct Case {
        std::uint64_t microseconds;
        std::uint64_t bytes;
        project::CachePolicy policy;
        bool pays;
    };
    using enum project::CachePolicy;
    for (const bool is_first_build : {true, false}) {
        Cache cache({.local_cache = root(), .local_cache_size = 1U << 30}, 2,
                    [](const std::string& text) { FAIL(text); });
        Tier& tier = *cache.tiers().front();
        for (std::uint64_t number = 0; const Case& each : {Case{20, 10, where_it_pays, false},
                                                           {5000, 10, where_it_pays, true},
                                                           {5000, 10 << 20, where_it_pays, false},
                                                           {20, 10, always, true},
                                                           {5000, 10, never, false}}) {
            const project::Rule rule{.identity = {{++number}}, .cache = each.policy};
            if (is_first_build) CHECK(cache.is_worth_asking(tier, rule, 0, true) == (each.policy != never));
            for (int run = 0; is_first_build && run < 32; ++run)
                cache.count_run(rule, each.microseconds, each.bytes);
            CHECK(cache.is_worth_asking(tier, rule, 0, true) == each.pays);
            CHECK(cache.is_worth_storing(tier, rule, each.microseconds, each.bytes) == each.pays);
            CHECK(cache.is_worth_asking(tier, rule, 1'000'000, true) == (each.policy != never));
        }
        cache.finish();
    }
}

TEST_CASE("sizes are read as people write them") {
    for (const char* text : {"1.5 GiB", "1.5gb", "1.5G", "1536 MiB"}) CHECK(parse_size(text) == 1536U << 20);
    CHECK(parse_size("0") == 0);
    CHECK(format_size(1536U << 20) == "1.5 GiB");
    for (const char* text : {"", "20", "GiB", "-1 GiB", "1,5 GiB", "1 giraffe", "nan G", "1e30 T"})
        CHECK_THROWS(parse_size(text));
}

}  // namespace kiln::tests
