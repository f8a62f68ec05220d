#include "worker/daemon/site.hpp"

#include "common/scope_exit.hpp"
#include "common/text.hpp"

#include <unistd.h>

#include <filesystem>

namespace kiln::worker {
namespace {

namespace fs = std::filesystem;

// With less than this free, a disk is full.
constexpr std::uint64_t least_free_space = 16 << 20;

std::uint64_t margin_of(std::uint64_t total) {
    return std::min(total / 20, std::uint64_t{2} << 30);
}

// Blobs are other people's sources.
void make_private_folders(const std::string& folder) {
    for (const char* part : {"/kiln-scratch", "/blobs"}) {
        make_folders(folder + part);
        fs::permissions(folder + part, fs::perms::owner_all);
    }
}

File take_folder(const std::string& folder) {
    make_folders(folder);
    File lock = File::open(folder);
    if (!lock.try_lock()) throw Error("{}: another kiln-worker is using this folder", folder);
    remove_tree(folder + "/kiln-scratch");
    make_private_folders(folder);
    return lock;
}

}  // namespace

Site::Site(const SiteOptions& options)
    : folder_(fs::absolute(options.folder)),
      lock_(take_folder(folder_)),
      labels_(options.labels),
      kept_memory_(options.kept_memory.value_or(margin_of(resources_.total_memory()))),
      blobs_(folder_ + "/blobs", options.store_size),
      slots_({options.slots.value_or(resources_.within_cpu_quota(core_count())),
              (resources_.total_memory() - kept_memory_) >> 20}) {
    if (resources_.total_memory() == 0) throw Error("/proc/meminfo: cannot be read, and a worker needs it");
    if (kept_memory_ >= resources_.total_memory())
        throw UsageError("keeping {} of {} of memory would leave none", format_size(kept_memory_),
                         format_size(resources_.total_memory()));
    note_fault();
}

std::string Site::scratch_path() {
    return fmt::format("{}/kiln-scratch/{}", folder_, ++scratch_count_);
}

wire::WelcomeT Site::describe() const {
    wire::WelcomeT welcome;
    welcome.slots = slots_.machine().slots;
    welcome.memory_mib = slots_.machine().memory_mib;
    welcome.machine = machine_type();
    welcome.kernel = kernel_release();
    welcome.features = cpu_features();
    welcome.labels = labels_;
    return welcome;
}

Site::Health Site::examine() {
    memory_kills_ = resources_.out_of_memory_kills();
    if (is_draining_) return {wire::Condition::draining, "it is draining"};

    std::error_code unknown;
    const fs::space_info disk = fs::space(folder_, unknown);
    if (const std::uint64_t wanted = std::max(margin_of(disk.capacity), least_free_space);
        disk.available < wanted) {
        const std::uint64_t stored = blobs_.size();
        blobs_.shrink_to(stored - std::min(stored, wanted - disk.available));
        if (free_space_in(folder_) < least_free_space) return {wire::Condition::benched, "its disk is full"};
    }
    try {
        if (is_in_doubt_.exchange(false)) try_store();
    } catch (const std::exception& exception) {
        note_fault();
        return {wire::Condition::benched, fmt::format("its store is unusable: {}", exception.what())};
    }
    if (resources_.available_memory() < kept_memory_)
        return {wire::Condition::held,
                fmt::format("it has less than {} of memory available", format_size(kept_memory_))};
    return {};
}

std::string Site::suspicion_since(std::uint64_t mark, bool was_quick) const {
    if (is_draining_) return "its machine was shutting down";
    if (free_space_in(folder_) < least_free_space) return "its disk is full";
    // Asking costs as much as a quick action does.
    return !was_quick && resources_.out_of_memory_kills() != mark ? "its machine ran out of memory" : "";
}

// Takes a file the way that blobs go.
void Site::try_store() {
    make_private_folders(folder_);
    const std::string written = folder_ + "/kiln-scratch/trial";
    const std::string linked = folder_ + "/blobs/trial";
    unlink(linked.c_str());
    const ScopeExit tidy([&] { unlink(written.c_str()), unlink(linked.c_str()); });
    File::create(written, 0700).write("trial");
    if (link(written.c_str(), linked.c_str()) != 0) throw_system_error(linked, "link");
    if (access(linked.c_str(), X_OK) != 0)
        throw Error("{}: programs cannot run from this file system", folder_);
}

}  // namespace kiln::worker
