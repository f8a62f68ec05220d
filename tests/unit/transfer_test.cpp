#include "common/transport/transfer.hpp"

#include "common/thread_pool.hpp"
#include "tests/unit/support.hpp"

#include <algorithm>

namespace kiln::tests {
namespace {

// Refusals serve as messages here, since they are just a text.
std::string text_of(wire::Message message) {
    const wire::RefusalT* refusal = message.AsRefusal();
    return refusal != nullptr ? refusal->reason : "another kind of message";
}

// Two channels whose bytes move only when the test moves them.
struct ManualLink {
    std::vector<wire::Bytes> requests, replies;
    Channel near{[this](wire::Bytes bytes) { requests.push_back(std::move(bytes)); }};
    Channel far{[this](wire::Bytes bytes) { replies.push_back(std::move(bytes)); }};
    Texts heard;

    void call(const std::string& text) {
        near.call(wire::refusal(text), [this, text](wire::Message reply) {
            heard.push_back(text + ": " + text_of(std::move(reply)));
        });
    }
    Channel::Request deliver(std::size_t number) {
        return far.receive(requests.at(number)).value_or(Channel::Request{});
    }
};

// A channel to a thread that serves the files that were offered.
class Sender : public Scratch {
public:
    Download offer(const std::string& bytes) {
        const Digest digest = digest_of(bytes);
        write(digest.hex(), bytes);
        return {digest, bytes.size(), path(fmt::format("received-{}", offers_++))};
    }

    void fetch(const std::vector<Download>& files) { download(channel, 1, files); }

    // On the downloading thread, and on the serving one.
    std::function<void(const wire::ReadT&)> on_request = [](const wire::ReadT&) {};
    std::function<void(wire::ChunkT&)> on_chunk = [](wire::ChunkT&) {};

    Channel channel{[this](const wire::Bytes& bytes) {
        const wire::EnvelopeT request = wire::unseal(bytes);
        on_request(*request.body.AsRead());
        thread_.post([this, id = request.id, read = *request.body.AsRead()] { serve(id, read); });
    }};

private:
    void serve(std::uint64_t id, const wire::ReadT& read) {
        far_.answer(id, [&] {
            wire::ChunkT chunk = read_chunk(File::open(path(read.digest.hex())), read.offset, read.size);
            on_chunk(chunk);
            return wire::message(std::move(chunk));
        });
    }

    int offers_ = 0;
    Channel far_{[this](const wire::Bytes& bytes) { channel.receive(bytes); }};
    ThreadPool thread_{1};
};

}  // namespace

TEST_CASE_FIXTURE(ManualLink, "replies reach their callers in any order, and once") {
    call("a");
    call("b");
    Channel::Request second = deliver(1);
    far.answer(second.id, [&] { return wire::refusal("re " + text_of(std::move(second.body))); });
    far.answer(deliver(0).id, []() -> wire::Message { throw Error("thrown"); });
    for (const std::size_t number : {0U, 1U, 0U}) CHECK(!near.receive(replies.at(number)));
    CHECK(heard == Texts{"b: re b", "a: thrown"});
}

TEST_CASE_FIXTURE(ManualLink, "closing refuses waiting and later calls, and sends nothing more") {
    call("waiting");
    far.reply(deliver(0).id, wire::refusal("too late"));
    near.close("gone");
    near.close("gone again");
    near.receive(replies.at(0));
    call("later");
    near.reply(1, wire::refusal("unsent"));
    CHECK(heard == Texts{"waiting: gone", "later: gone"});
    CHECK(requests.size() == 1);
}

TEST_CASE_FIXTURE(ManualLink, "malformed bytes are an error, and leave the channel usable") {
    call("a request long enough to be cut");
    const wire::Bytes& whole = requests.front();
    // The last few bytes may be padding.
    for (auto end = whole.begin(); end < whole.end() - 4; ++end)
        CHECK_THROWS_WITH_AS(far.receive(wire::Bytes(whole.begin(), end)), "malformed message", Error);

    Random random(1);
    for (int i = 0; i < 200; ++i) {
        const std::string noise = random.bytes(random.below(100));
        CHECK_THROWS_AS(far.receive(wire::Bytes(noise.begin(), noise.end())), Error);
    }
    CHECK(text_of(deliver(0).body) == "a request long enough to be cut");
}

TEST_CASE("a reply of the wrong kind is an error") {
    CHECK_THROWS_WITH_AS(wire::expect<wire::ChunkT>(wire::message(wire::HelloT())), "unexpected reply",
                         Error);
    CHECK_THROWS_WITH_AS(wire::expect<wire::ChunkT>(wire::refusal("no")), "no", Error);
}

TEST_CASE_FIXTURE(Sender, "files of any size arrive whole") {
    Random random(1);
    Texts contents = {std::string(2 * chunk_size + 1, 'z'), ""};
    for (const std::size_t size : {1U, chunk_size - 1, chunk_size, 0U, chunk_size + 1})
        contents.push_back(random.bytes(size));
    std::vector<Download> files;
    for (const std::string& bytes : contents) files.push_back(offer(bytes));
    fetch(files);
    for (std::size_t i = 0; i < files.size(); ++i)
        CHECK((File::open(files[i].path).read_all() == contents[i]));
}

TEST_CASE_FIXTURE(Sender, "a chunk is bounded, and compressed only if that helps") {
    const wire::ChunkT plain =
        read_chunk(File::open(write("noise", Random(1).bytes(chunk_size + 9))), 0, 2 * chunk_size);
    CHECK(!plain.compressed);
    CHECK(plain.bytes.size() == chunk_size);
    const wire::ChunkT packed =
        read_chunk(File::open(write("zeros", std::string(10'000, '\0'))), 0, chunk_size);
    CHECK(packed.compressed);
    CHECK(packed.bytes.size() < 100);
}

TEST_CASE_FIXTURE(Sender, "content that came with a reply is not asked for") {
    std::vector<Download> files = {offer("first"), offer("inline"), offer("last")};
    const wire::ChunkT content = read_chunk(File::open(path(files[1].digest.hex())), 0, chunk_size);
    files[1].content = &content;
    int request_count = 0;
    on_request = [&](const wire::ReadT&) { ++request_count; };
    fetch(files);
    CHECK(request_count == 2);
    CHECK(read("received-1") + read("received-2") == "inlinelast");
}

TEST_CASE_FIXTURE(Sender, "requests run ahead of the disk, by a bounded window") {
    const Download file = offer(std::string(20 * std::size_t{chunk_size}, 'z'));
    std::uint64_t furthest = 0;
    on_request = [&](const wire::ReadT& request) {
        furthest = std::max(furthest, request.offset + request.size - std::filesystem::file_size(file.path));
    };
    fetch({file});
    CHECK(furthest > chunk_size);
    CHECK(furthest <= 8 * chunk_size);
}

TEST_CASE_FIXTURE(Sender, "wrong bytes are the sender's fault") {
    const Download file = offer(std::string(1000, 'a'));
    const char* complaint = "wrong size";
    SUBCASE("other content") {
        write(file.digest.hex(), std::string(1000, 'b'));
        complaint = "wrong digest";
    }
    SUBCASE("a shorter file") {
        write(file.digest.hex(), std::string(999, 'a'));
    }
    SUBCASE("a chunk that unpacks to more than was asked for") {
        const std::string longer = write("longer", std::string(100'000, 'a'));
        on_chunk = [longer](wire::ChunkT& chunk) { chunk = read_chunk(File::open(longer), 0, chunk_size); };
    }
    SUBCASE("a cut frame") {
        on_chunk = [](wire::ChunkT& chunk) { chunk.bytes.pop_back(); };
    }
    SUBCASE("a missing file") {
        remove_file(path(file.digest.hex()));
        complaint = "cannot open";
    }
    SUBCASE("a lost connection") {
        on_chunk = [this](wire::ChunkT&) { channel.close("unplugged"); };
        complaint = "unplugged";
    }
    CHECK_THROWS_WITH_AS(fetch({file}), doctest::Contains(complaint), TransferError);
}

TEST_CASE_FIXTURE(Sender, "a file that cannot be created is not the sender's fault") {
    Download file = offer("bytes");
    file.path = path("missing/file");
    const auto fetch_but_for_the_sender = [&] {
        try {
            fetch({file});
        } catch (const TransferError& error) {
            FAIL(error.what());
        }
    };
    CHECK_THROWS_WITH_AS(fetch_but_for_the_sender(), doctest::Contains("cannot create"), Error);
}

}  // namespace kiln::tests
