#include "common/blob_store.hpp"
#include "common/machine.hpp"
#include "tests/unit/support.hpp"
#include "worker/daemon/slot_table.hpp"

namespace kiln::tests {
namespace {

namespace fs = std::filesystem;
using worker::Appetite;

struct Blobs : Scratch {
    Blobs() { make_folders(*view); }

    Digest add(const std::string& bytes, bool keeps_hold = false) {
        store.adopt(write("new", bytes), digest_of(bytes));
        if (!keeps_hold) store.release({digest_of(bytes)});
        return digest_of(bytes);
    }

    bool use(const std::string& bytes) {
        const bool is_there = store.hold(digest_of(bytes), view).has_value();
        if (is_there) store.release({digest_of(bytes)});
        return is_there;
    }

    bool is_lent(const std::string& bytes) const { return has("view/" + digest_of(bytes).hex()); }

    BlobStore store{path("blobs"), 3 * 4096};
    const BlobStore::View view = std::make_shared<std::string>(path("view"));
};

unsigned share(const std::vector<Appetite>& builds, unsigned slots = 48) {
    return worker::share_of(0, builds, slots);
}

}  // namespace

TEST_CASE_FIXTURE(Blobs, "a blob is moved in once, lent read-only, and found again by another process") {
    CHECK(!use("bytes"));
    const Digest digest = add("bytes");
    const std::optional<Stamp> stamp = store.hold(digest, view);
    add("bytes");
    CHECK(!has("new"));
    CHECK(store.hold(digest, view) == stamp);
    const std::string lent = join_path(*view, digest.hex());
    CHECK(File::open(lent).read_all() == "bytes");
    CHECK(fs::status(lent).permissions() == fs::perms{0555});

    make_folders(path("other"));
    CHECK(BlobStore(path("blobs"), 4096).hold(digest, std::make_shared<std::string>(path("other"))) == stamp);
    CHECK(still_has(lent, stamp.value_or(Stamp::untrusted), {}));
}

TEST_CASE_FIXTURE(Blobs, "a damaged blob is removed with its links, and can come again") {
    const std::string blob = store.path_of(add("bytes", true));
    CHECK(use("bytes"));
    fs::permissions(blob, fs::perms::owner_all);
    File::append_to(blob).write("!");
    CHECK(!use("bytes"));
    CHECK(!fs::exists(blob));
    CHECK(!is_lent("bytes"));
    add("bytes");
    CHECK(use("bytes"));
    CHECK(store.size() == 4096);
}

TEST_CASE_FIXTURE(Blobs, "the least recently used blob goes first, but never one that is held") {
    const Digest held = add("held", true);
    add("a");
    add("b");
    CHECK(use("b"));
    CHECK(use("a"));
    add("c");
    CHECK(!is_lent("b"));
    CHECK(!use("b"));
    CHECK(use("a"));

    store.shrink_to(0);
    CHECK(use("held"));
    CHECK(store.size() == 4096);
    store.release({held});
    CHECK(BlobStore(path("blobs"), 0).size() == 0);
    CHECK(!fs::exists(store.path_of(held)));
}

TEST_CASE("builds split a worker evenly, less what any does not want, and by class") {
    constexpr auto interactive = wire::Priority::interactive;
    constexpr auto nightly = wire::Priority::nightly;
    CHECK(share({{interactive, 0}}) == 48);
    CHECK(share({{interactive, 0}, {interactive, 500}, {interactive, 500}}) == 16);
    CHECK(share({{interactive, 0}, {interactive, 500}, {interactive, 4}}) == 22);
    CHECK(share({{interactive, 0}, {nightly, 500}}) == 48);
    CHECK(share({{nightly, 0}, {interactive, 8}, {nightly, 500}}) == 20);
    CHECK(share({{nightly, 500}, {interactive, 48}}) == 0);
    CHECK(share({{interactive, 0}, {interactive, 9}, {interactive, 9}}, 1) == 1);
}

TEST_CASE_FIXTURE(Scratch, "the tightest control group limits cores and memory") {
    const auto put = [&](const std::string& name, const std::string& text) {
        make_folders(path(std::string(folder_of(name))));
        write(name, text);
    };
    put("proc/meminfo", "MemTotal:  8000 kB\nMemFree: 1 kB\nMemAvailable:  6000 kB\n");
    CHECK(Resources(path("")).within_cpu_quota(48) == 48);
    CHECK(Resources(path("")).available_memory() == 6000 << 10);
    SUBCASE("version 2") {
        put("proc/self/cgroup", "0::/farm/worker\n");
        put("sys/fs/cgroup/farm/worker/cpu.max", "max 100000\n");
        put("sys/fs/cgroup/farm/worker/memory.max", "max\n");
        put("sys/fs/cgroup/farm/cpu.max", "250000 100000\n");
        put("sys/fs/cgroup/farm/memory.max", "9000\n");
        put("sys/fs/cgroup/farm/memory.high", "5000\n");
        put("sys/fs/cgroup/farm/memory.current", "4000\n");
        put("sys/fs/cgroup/farm/memory.stat", "anon 3000\ninactive_file 600\nactive_file 400\n");
    }
    SUBCASE("version 1, in a container") {
        put("proc/self/cgroup", "5:cpuset:/\n4:memory:/outer/name\n3:cpu,cpuacct:/outer/name\n");
        put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
        put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
        put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
        put("sys/fs/cgroup/memory/memory.usage_in_bytes", "4000\n");
        put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 1000\n");
    }
    const Resources resources(path(""));
    CHECK(resources.within_cpu_quota(48) == 3);
    CHECK(resources.within_cpu_quota(2) == 2);
    CHECK(resources.total_memory() == 5000);
    CHECK(resources.available_memory() == 2000);
}

}  // namespace kiln::tests
