#include "worker/daemon/site.hpp"

#include "common/error.hpp"

#include <algorithm>
#include <filesystem>

namespace kiln::worker {

Site::Site(const std::string& folder, unsigned slot_count)
    : folder_(std::filesystem::absolute(folder)), blobs_(folder_ + "/blobs"), slot_count_(slot_count) {
    // The dynamic loader splits its search path at these, and expands "$".
    if (folder_.find_first_of(":;$") != std::string::npos) {
        throw UsageError("{}: programs cannot run from a path with ':', ';' or '$' in it", folder_);
    }
    make_folders(folder_);
    lock_ = File::open(folder_);
    if (!lock_.try_lock()) throw Error("{}: another kiln-worker is using this folder", folder_);
    remove_tree(folder_ + "/kiln-scratch");
    for (const char* part : {"/kiln-scratch", "/blobs"}) {
        // Blobs are other people's sources.
        make_folders(folder_ + part);
        std::filesystem::permissions(folder_ + part, std::filesystem::perms::owner_all);
    }
}

std::string Site::scratch_path() {
    return fmt::format("{}/kiln-scratch/{}", folder_, ++scratch_count_);
}

Site::Slot::Slot(Site& site, unsigned count) : site_(site), count_(std::clamp(count, 1U, site.slot_count_)) {
    std::unique_lock lock(site.mutex_);
    const std::uint64_t ticket = site.slots_asked_ += count_;
    site.slot_freed_.wait(lock, [&] { return ticket <= site.slots_returned_ + site.slot_count_; });
}

Site::Slot::~Slot() {
    const std::scoped_lock lock(site_.mutex_);
    site_.slots_returned_ += count_;
    site_.slot_freed_.notify_all();
}

}  // namespace kiln::worker
