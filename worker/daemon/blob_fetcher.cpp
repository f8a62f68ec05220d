#include "worker/daemon/blob_fetcher.hpp"

#include "common/scope_exit.hpp"
#include "common/transport/transfer.hpp"

namespace kiln::worker {

void BlobFetcher::fetch(std::uint64_t run, std::span<wire::AnswerT> files) {
    std::vector<wire::AnswerT*> missing;
    for (wire::AnswerT& file : files) {
        file.path.clear();
        if (file.type == wire::EntryType::file && file.presence == wire::Presence::present)
            missing.push_back(&file);
    }
    try {
        // What another action is downloading is waited for, and claimed next time round if that failed.
        while (std::erase_if(missing, [&](wire::AnswerT* file) { return locate(*file); }), !missing.empty()) {
            std::vector<wire::AnswerT*> claimed;
            {
                std::unique_lock lock(mutex_);
                for (wire::AnswerT* file : missing) {
                    if (downloading_.insert(file->digest).second) claimed.push_back(file);
                }
                if (claimed.empty()) download_ended_.wait(lock);
            }
            if (!claimed.empty()) download_claimed(run, claimed);
        }
    } catch (const TransferError&) {
        return;
    }
}

bool BlobFetcher::locate(wire::AnswerT& file) {
    std::optional<BlobStore::Blob> blob = site_.blobs().find(file.digest);
    if (!blob) return false;
    file.path = std::move(blob->path);
    file.stamp = static_cast<std::uint64_t>(blob->stamp);
    return true;
}

void BlobFetcher::download_claimed(std::uint64_t run, const std::vector<wire::AnswerT*>& claimed) {
    std::vector<Download> downloads;
    const ScopeExit release([&] {
        for (const Download& unfinished : downloads) std::remove(unfinished.path.c_str());
        const std::scoped_lock lock(mutex_);
        for (const wire::AnswerT* file : claimed) downloading_.erase(file->digest);
        download_ended_.notify_all();
    });
    for (wire::AnswerT* file : claimed) {
        // Another action may have finished it between our look and our claim.
        if (!locate(*file)) downloads.push_back({file->digest, file->size, site_.scratch_path()});
    }
    download(channel_, run, downloads);
    for (; !downloads.empty(); downloads.pop_back()) {
        site_.blobs().adopt(downloads.back().path, downloads.back().digest, BlobStore::Trust::verified);
    }
}

}  // namespace kiln::worker
