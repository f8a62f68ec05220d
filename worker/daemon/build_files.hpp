// Moves one build's files between its coordinator, the worker's store and its jail. Each is fetched once,
// however many actions want it.
#pragma once

#include "common/transport/channel.hpp"
#include "worker/daemon/jail.hpp"
#include "worker/daemon/site.hpp"

#include <map>
#include <unordered_set>

namespace kiln::worker {

// This machine could not hold a file.
class StoreError : public Error {
public:
    using Error::Error;
};

// Keeps blobs in the store while it lives.
class Holds {
public:
    explicit Holds(BlobStore& store) : store_(store) {}
    Holds(const Holds&) = delete;
    Holds& operator=(const Holds&) = delete;
    ~Holds();

    // Takes over a hold that the store has just made.
    void add(const Digest& digest);
    bool has(const Digest& digest);

private:
    BlobStore& store_;
    std::mutex mutex_;
    std::unordered_set<Digest> digests_;
};

class BuildFiles {
public:
    BuildFiles(Site& site, Channel& channel);

    const Jail& jail() const { return jail_; }

    // Gives a path in the jail to each present file among the answers. Those that the coordinator cannot
    // provide are left without one. Throws a StoreError.
    void fetch(std::uint64_t run, std::span<wire::AnswerT> files, Holds& holds);
    // Gives the file its path if the store has it.
    bool locate(wire::AnswerT& file, Holds& holds);
    // How to start the run's host in the jail.
    const Command& program_for(const wire::RunT& request);
    // Gives small outputs their content, and stores the others. Returns false if one is not what it is said
    // to be.
    bool collect(std::vector<wire::OutputT>& outputs, Holds& holds);

private:
    void download_claimed(std::uint64_t run, const std::vector<wire::AnswerT*>& claimed, Holds& holds);
    bool store(const File& file, const Digest& digest, Holds& holds);

    Site& site_;
    Channel& channel_;
    Jail jail_{site_.scratch_path()};
    const BlobStore::View view_;
    Holds lasting_{site_.blobs()};  // Programs and tools' files, which hosts keep using

    std::mutex mutex_;
    std::condition_variable download_ended_;
    std::unordered_set<Digest> downloading_;
    std::mutex programs_mutex_;
    std::map<std::uint32_t, Command> programs_;
};

}  // namespace kiln::worker
