#include "worker/daemon/build_files.hpp"

#include "common/name.hpp"
#include "common/scope_exit.hpp"
#include "common/transport/transfer.hpp"

#include <filesystem>

namespace kiln::worker {

Holds::~Holds() {
    if (!digests_.empty()) store_.release({digests_.begin(), digests_.end()});
}

void Holds::add(const Digest& digest) {
    const std::scoped_lock lock(mutex_);
    if (!digests_.insert(digest).second) store_.release({digest});
}

bool Holds::has(const Digest& digest) {
    const std::scoped_lock lock(mutex_);
    return digests_.contains(digest);
}

BuildFiles::BuildFiles(Site& site, Channel& channel)
    : site_(site), channel_(channel), view_(std::make_shared<std::string>(jail_.outside("files"))) {}

void BuildFiles::fetch(std::uint64_t run, std::span<wire::AnswerT> files, Holds& holds) {
    std::vector<wire::AnswerT*> missing;
    for (wire::AnswerT& file : files) {
        file.path.clear();
        if (file.type == wire::EntryType::file && file.presence == wire::Presence::present && !file.has_bytes)
            missing.push_back(&file);
    }
    try {
        // What another action is downloading is waited for, and claimed next time round if that failed.
        while (std::erase_if(missing, [&](wire::AnswerT* file) { return locate(*file, holds); }),
               !missing.empty()) {
            std::vector<wire::AnswerT*> claimed;
            {
                std::unique_lock lock(mutex_);
                for (wire::AnswerT* file : missing) {
                    if (downloading_.insert(file->digest).second) claimed.push_back(file);
                }
                if (claimed.empty()) download_ended_.wait(lock);
            }
            if (!claimed.empty()) download_claimed(run, claimed, holds);
        }
    } catch (const TransferError&) {
        return;
    } catch (const Error& error) {
        throw StoreError("{}", error.what());
    }
}

bool BuildFiles::locate(wire::AnswerT& file, Holds& holds) {
    const std::optional<Stamp> stamp = site_.blobs().hold(file.digest, view_);
    if (!stamp) return false;
    (file.kind == wire::QueryKind::system ? lasting_ : holds).add(file.digest);
    file.path = jail_.inside("files/" + file.digest.hex());
    file.stamp = static_cast<std::uint64_t>(*stamp);
    return true;
}

// The coordinator's own loader runs its host on its own libraries, so nothing of this machine's is used.
const Command& BuildFiles::program_for(const wire::RunT& request) {
    const std::scoped_lock lock(programs_mutex_);
    if (const auto known = programs_.find(request.bundle); known != programs_.end()) return known->second;

    wire::AskBundleT question;
    question.run = request.id;
    auto bundle = wire::expect<wire::BundleT>(channel_.call(wire::message(question)).get());
    fetch(request.id, bundle.files, lasting_);
    const std::string folder = fmt::format("programs/{}", request.bundle);
    remove_tree(jail_.outside(folder));
    make_folders(jail_.outside(folder));
    std::filesystem::permissions(jail_.outside(folder), std::filesystem::perms(0755));
    const auto inside = [&](const std::string& leaf) {
        if (!is_name(leaf) || leaf != leaf_of(leaf)) throw Error("'{}' is not a plain file name", leaf);
        return jail_.inside(join_path(folder, leaf));
    };
    std::string all_paths;
    for (const wire::AnswerT& file : bundle.files) {
        if (file.path.empty()) throw TransferError("a program changed while it was being sent");
        all_paths += inside(file.name) + ':';
        std::filesystem::create_symlink("../../files/" + file.digest.hex(),
                                        jail_.outside(join_path(folder, file.name)));
    }
    Command command{{inside(bundle.loader), "--inhibit-cache", "--inhibit-rpath", all_paths, "--library-path",
                     jail_.inside(folder), inside(bundle.host)}};
    if (bundle.plugin.empty()) command.arguments.emplace_back("--tools");
    command.arguments.push_back(bundle.plugin.empty() ? jail_.inside("work/sandboxes")
                                                      : inside(bundle.plugin));
    return programs_[request.bundle] = std::move(command);
}

// Outputs that are not small stay in the store, where later actions that read them will find them.
bool BuildFiles::collect(std::vector<wire::OutputT>& outputs, Holds& holds) {
    std::uint64_t room = chunk_size;
    for (wire::OutputT& output : outputs) {
        if (output.content) continue;
        const std::optional<File> file = jail_.take(std::exchange(output.path, {}));
        if (!file || file->status().size != output.size) return false;
        if (output.size <= room) {
            room -= output.size;
            output.content =
                std::make_unique<wire::ChunkT>(read_chunk(*file, 0, static_cast<std::uint32_t>(output.size)));
        }
        if ((!output.content || output.size > wire::small_file_size) && !store(*file, output.digest, holds))
            return false;
    }
    return true;
}

// As a copy, since a process in the jail may still have the file open.
bool BuildFiles::store(const File& file, const Digest& digest, Holds& holds) try {
    const std::string path = site_.scratch_path();
    const ScopeExit tidy([&] { std::remove(path.c_str()); });
    File copy = File::create(path);
    Hasher hasher;
    file.read_pieces([&](std::string_view piece) {
        hasher.update(piece);
        copy.write(piece);
    });
    copy.close();
    if (hasher.finish() != digest) return false;
    site_.blobs().adopt(path, digest);
    holds.add(digest);
    return true;
} catch (const Error& error) {
    throw StoreError("{}", error.what());
}

void BuildFiles::download_claimed(std::uint64_t run, const std::vector<wire::AnswerT*>& claimed,
                                  Holds& holds) {
    std::vector<Download> downloads;
    const ScopeExit release([&] {
        for (const Download& unfinished : downloads) std::remove(unfinished.path.c_str());
        const std::scoped_lock lock(mutex_);
        for (const wire::AnswerT* file : claimed) downloading_.erase(file->digest);
        download_ended_.notify_all();
    });
    for (wire::AnswerT* file : claimed) {
        // Another action may have finished it between our look and our claim.
        if (!locate(*file, holds)) downloads.push_back({file->digest, file->size, site_.scratch_path()});
    }
    download(channel_, run, downloads);
    for (; !downloads.empty(); downloads.pop_back()) {
        site_.blobs().adopt(downloads.back().path, downloads.back().digest);
        holds.add(downloads.back().digest);
    }
}

}  // namespace kiln::worker
