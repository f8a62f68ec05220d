#include "vfs/runtime/file_sources.hpp"

#include "vfs/runtime/pack_reader.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>

namespace kiln::runtime {
namespace {

using Names = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

// Not common/file.hpp, which would bring fmt and OpenSSL into every game.
class Input {
public:
    explicit Input(const std::string& path)
        : descriptor_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
        if (descriptor_ < 0) fail("cannot open");
    }
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    ~Input() { close(descriptor_); }

    Blob map() const {
        const std::size_t size = file_size();
        if (size == 0) return {};
        void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
        if (memory == MAP_FAILED) fail("cannot map");
        return {std::shared_ptr<void>(memory, [size](void* old) { munmap(old, size); }),
                {static_cast<const char*>(memory), size}};
    }

    Blob read() const {
        Blob blob;
        const std::size_t size = file_size();
        char* memory = blob.allocate(size);
        for (std::size_t done = 0; done < size;) {
            const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, memory + done, size - done));
            if (count < 0) fail("cannot read");
            if (count == 0) throw std::runtime_error("it shrank while it was read");
            done += static_cast<std::size_t>(count);
        }
        return blob;
    }

private:
    [[noreturn]] static void fail(const char* what) {
        throw std::system_error(errno, std::generic_category(), what);
    }

    std::size_t file_size() const {
        struct stat status{};
        if (fstat(descriptor_, &status) != 0) fail("cannot examine");
        if (!S_ISREG(status.st_mode)) throw std::runtime_error("not a file");
        return static_cast<std::size_t>(status.st_size);
    }

    int descriptor_;
};

std::vector<std::string> list_of(const Names* names) {
    std::vector<std::string> list;
    if (names == nullptr) return list;
    for (const flatbuffers::String* name : *names) list.push_back(name->str());
    return list;
}

// Completes the arrival on the pool. `path` is for messages.
void read_later(Inbox& inbox, ThreadPool& pool, const Request& request, Arrival arrival, std::string path,
                std::function<Blob()> read) {
    pool.post([&inbox, request, arrival = std::move(arrival), path = std::move(path),
               read = std::move(read)]() mutable {
        if (request.cancelled.stop_requested()) return;
        try {
            arrival.blob = read();
        } catch (const std::exception& error) {
            arrival = {.problem = path + ": " + error.what()};
        }
        inbox.post(request.id, std::move(arrival));
    });
}

struct Pack {
    explicit Pack(std::string file)
        : path(std::move(file)), mapping(Input(path).map()), reader(mapping.bytes) {
        for (const Names* names : {reader.index().bases(), reader.index().other_packs()}) {
            for (std::string& name : list_of(names)) other_packs.insert(std::move(name));
        }
    }

    std::string path;
    Blob mapping;
    PackReader reader;
    std::set<std::string> other_packs;
};

class PackSource final : public Source {
public:
    PackSource(const std::string& folder, const std::string& name, Inbox& inbox, ThreadPool& pool)
        : inbox_(inbox), pool_(pool) {
        std::vector<std::string> names = {name};
        while (packs_.size() < names.size()) {
            const std::string& next = names[packs_.size()];
            std::string path = std::filesystem::path(folder) / next;
            try {
                if (const std::string fault = fault_in_name(next); !fault.empty()) throw PackError(fault);
                packs_.push_back(std::make_shared<Pack>(path));
            } catch (const std::runtime_error& error) {
                if (!packs_.empty()) path.append(", a base of ").append(name);
                throw PackError(path.append(": ").append(error.what()));
            }
            for (std::string& base : list_of(packs_.back()->reader.index().bases())) {
                if (std::ranges::count(names, base) == 0) names.push_back(std::move(base));
            }
        }
    }

    bool has(const std::string& name) const override { return holder_of(name) != packs_.end(); }

    void fetch(const Request& request) override {
        const std::shared_ptr<const Pack>& pack = *holder_of(request.name);
        const pack::Entry* entry = pack->reader.find(request.name);
        std::vector<std::string> references = list_of(entry->references());
        std::erase_if(references, [&](const std::string& name) { return pack->other_packs.contains(name); });
        Arrival arrival{.references = std::move(references)};
        if (entry->stand_in() != nullptr)
            arrival.problem = "it could not be cooked, so " + entry->stand_in()->str() + " stands in for it";

        const std::string digest(entry->sha256()->begin(), entry->sha256()->end());
        if (digest == request.held) return inbox_.post(request.id, std::move(arrival));
        if (entry->frames() == nullptr) {
            arrival.blob = {pack, pack->reader.stored_bytes(*entry), digest};
            read_ahead(arrival.blob.bytes);
            return inbox_.post(request.id, std::move(arrival));
        }
        read_later(inbox_, pool_, request, std::move(arrival), pack->path, [pack, entry, digest] {
            Blob blob{.digest = digest};
            char* next = blob.allocate(entry->size());
            pack->reader.read(*entry,
                              [&](std::string_view piece) { next += piece.copy(next, piece.size()); });
            return blob;
        });
    }

    std::vector<std::string> bindings() const override {
        std::vector<std::string> all;
        for (const auto& pack : packs_)
            std::ranges::move(list_of(pack->reader.index().bindings()), std::back_inserter(all));
        return all;
    }

private:
    using Packs = std::vector<std::shared_ptr<const Pack>>;

    Packs::const_iterator holder_of(const std::string& name) const {
        return std::ranges::find_if(packs_,
                                    [&](const auto& pack) { return pack->reader.find(name) != nullptr; });
    }

    // Starts the disk on a large entry, so that the engine's thread does not wait for it page by page.
    void read_ahead(std::string_view bytes) const {
        if (bytes.size() < 64 * 1024) return;
        // Only advice, so it does no harm if the pack has been unmapped meanwhile.
        pool_.post([bytes] {
            const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
            const std::uintptr_t before = start % static_cast<std::uintptr_t>(getpagesize());
            madvise(reinterpret_cast<void*>(start - before), before + bytes.size(), MADV_WILLNEED);
        });
    }

    Inbox& inbox_;
    ThreadPool& pool_;
    Packs packs_;
};

// Files are read and not mapped, since anyone may truncate them.
class FolderSource final : public Source {
public:
    FolderSource(const std::string& folder, Inbox& inbox, ThreadPool& pool) : inbox_(inbox), pool_(pool) {
        if (!std::filesystem::is_directory(folder)) throw std::runtime_error(folder + ": not a folder");
        folder_ = std::filesystem::absolute(folder);
    }

    bool has(const std::string& name) const override { return access((folder_ / name).c_str(), F_OK) == 0; }

    void fetch(const Request& request) override {
        const std::string path = folder_ / request.name;
        read_later(inbox_, pool_, request, {}, path, [path] { return Input(path).read(); });
    }

private:
    Inbox& inbox_;
    ThreadPool& pool_;
    std::filesystem::path folder_;
};

}  // namespace

std::unique_ptr<Source> open_pack(const std::string& folder, const std::string& name, Inbox& inbox,
                                  ThreadPool& pool) {
    return std::make_unique<PackSource>(folder, name, inbox, pool);
}

std::unique_ptr<Source> open_folder(const std::string& folder, Inbox& inbox, ThreadPool& pool) {
    return std::make_unique<FolderSource>(folder, inbox, pool);
}

}  // namespace kiln::runtime
