// Brings one coordinator's files into the worker's store, each once however many actions want it.
#pragma once

#include "common/transport/channel.hpp"
#include "worker/daemon/site.hpp"

#include <condition_variable>
#include <span>
#include <unordered_set>

namespace kiln::worker {

class BlobFetcher {
public:
    BlobFetcher(Site& site, Channel& channel) : site_(site), channel_(channel) {}

    // Gives a path to each present file among the answers. Those that the coordinator cannot provide
    // are left without one. Throws an Error for a fault of this machine.
    void fetch(std::uint64_t run, std::span<wire::AnswerT> files);
    // Gives the file its path if the store has it.
    bool locate(wire::AnswerT& file);

private:
    void download_claimed(std::uint64_t run, const std::vector<wire::AnswerT*>& claimed);

    Site& site_;
    Channel& channel_;
    std::mutex mutex_;
    std::condition_variable download_ended_;
    std::unordered_set<Digest> downloading_;
};

}  // namespace kiln::worker
