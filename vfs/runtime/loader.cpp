#include "vfs/runtime/loader.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace kiln::runtime {
namespace {

// Takes the handle one step towards what its entry is now.
std::optional<kiln_event> next_event(Handle& handle) {
    const Entry& entry = *handle.entry;
    if (handle.told_version != entry.version) {
        handle.told_problem.clear();
        return std::exchange(handle.told_version, entry.version) == 0 ? KILN_LOADED : KILN_RELOADED;
    }
    if (handle.told_problem == entry.problem) return std::nullopt;
    handle.told_problem = entry.problem;
    return entry.problem.empty() ? KILN_RECOVERED : KILN_FAILED;
}

}  // namespace

kiln_mount Loader::mount(std::unique_ptr<Source> source) {
    mounts_.emplace(++last_mount_, std::move(source));
    follow_mounts();
    return last_mount_;
}

void Loader::unmount(kiln_mount mount) {
    // It lives until its requests have been cancelled.
    const auto gone = mounts_.extract(mount);
    if (!gone) throw std::runtime_error("there is no such mount");
    follow_mounts();
}

void Loader::bind(const std::string& placeholder, const char* value) {
    if (value != nullptr) {
        bindings_.set(placeholder, value);
    } else {
        bindings_.unset(placeholder);
    }
    prefetch_afresh();
}

void Loader::set_prefetch(bool prefetches) {
    prefetches_ = prefetches;
    prefetch_afresh();
}

void Loader::load(const std::string& name, Handle& handle) {
    Entry& entry = entry_for(bound(name));
    // The file may be there by now.
    const bool is_followed = entry.source != nullptr && entry.source->follows_changes();
    if (!entry.blob && !is_followed && !unanswered_.contains(&entry)) request(entry, source_for(entry.name));
    handle.entry = &entry;
    handle.number = ++last_number_;
    entry.handles.emplace(handle.number, &handle);
    if (!unanswered_.contains(&entry)) untold_.emplace(handle.number, &handle);
}

void Loader::release(Handle& handle) {
    untold_.erase(handle.number);
    handle.entry->handles.erase(handle.number);
    suspects_.insert(handle.entry);
}

void Loader::poll(std::chrono::milliseconds patience) {
    const bool was_busy = pending() > 0;
    collect();
    // The caller may be waiting for loads that have just been abandoned.
    if (!untold_.empty() || (was_busy && pending() == 0)) patience = {};
    std::vector<std::function<void()>> notices;
    // Again and again, since what a pack holds in place arrives as soon as it is prefetched.
    for (Inbox::Mail mail = inbox_.take(patience); !mail.empty(); mail = inbox_.take({})) {
        for (auto& [id, arrival] : mail.arrivals) {
            if (const auto found = requests_.find(id); found != requests_.end())
                accept(*found->second, std::move(arrival));
        }
        std::ranges::move(mail.notices, std::back_inserter(notices));
    }
    for (const std::function<void()>& notice : notices) notice();
    tell();
}

void Loader::close() {
    is_closed_ = true;
    for (auto& [name, entry] : entries_) cancel(entry);
    mounts_.clear();
    pool_.finish();
}

Entry& Loader::entry_for(const std::string& name) {
    const auto [place, is_new] = entries_.try_emplace(name);
    if (is_new) {
        place->second.name = name;
        request(place->second, source_for(name));
    }
    return place->second;
}

Source* Loader::source_for(const std::string& name) const {
    if (!fault_in_name(name).empty()) return nullptr;
    for (const auto& [mount, source] : mounts_) {
        if (source->has(name)) return source.get();
    }
    return nullptr;
}

void Loader::request(Entry& entry, Source* source) {
    cancel(entry);
    entry.source = source;
    entry.request = ++last_number_;
    entry.cancel = {};
    requests_.emplace(entry.request, &entry);
    unanswered_.insert(&entry);
    if (source != nullptr)
        return source->fetch({entry.request, entry.name, entry.blob.digest, entry.cancel.get_token()});
    std::string problem = entry.blob ? entry.problem : fault_in_name(entry.name);
    if (!entry.blob && problem.empty()) problem = "no mounted pack or folder has it";
    inbox_.post(entry.request, {.problem = std::move(problem)});
}

void Loader::cancel(Entry& entry) {
    entry.cancel.request_stop();
    requests_.erase(entry.request);
    unanswered_.erase(&entry);
}

void Loader::accept(Entry& entry, Arrival arrival) {
    unanswered_.erase(&entry);
    // An edit may have been undone since the last poll.
    if (arrival.blob && (arrival.blob.digest.empty() || arrival.blob.digest != entry.blob.digest)) {
        entry.blob = std::move(arrival.blob);
        ++entry.version;
    }
    entry.problem = std::move(arrival.problem);
    untold_.insert(entry.handles.begin(), entry.handles.end());
    if (!arrival.references) return;
    entry.references = std::move(*arrival.references);
    prefetch(entry);
}

void Loader::prefetch(Entry& entry) {
    std::vector<Entry*> wanted;
    if (prefetches_) {
        for (const std::string& name : bindings_.choose(entry.references)) wanted.push_back(&entry_for(name));
    }
    for (Entry* other : wanted) ++other->referrers;
    for (Entry* other : std::exchange(entry.prefetched, std::move(wanted))) {
        --other->referrers;
        suspects_.insert(other);
    }
}

void Loader::follow_mounts() {
    std::vector<std::string> offered;
    for (const auto& [mount, source] : mounts_)
        std::ranges::move(source->bindings(), std::back_inserter(offered));
    bindings_.offer(offered);
    for (auto& [name, entry] : entries_) {
        if (Source* source = source_for(name); source != entry.source) request(entry, source);
    }
    prefetch_afresh();
}

void Loader::prefetch_afresh() {
    std::vector<Entry*> all;  // Prefetching adds entries
    all.reserve(entries_.size());
    for (auto& [name, entry] : entries_) all.push_back(&entry);
    for (Entry* entry : all) prefetch(*entry);
}

// References may form cycles, so counts alone would leak. This looks only at what the suspects reach.
void Loader::collect() {
    // 1. Find the entries without handles that they reach, and count the references among those.
    std::unordered_map<Entry*, std::size_t> doomed;
    std::vector<Entry*> queue;
    const auto reach = [&](Entry* entry, std::size_t references) {
        if (!entry->handles.empty()) return;
        const auto [place, is_new] = doomed.try_emplace(entry, 0);
        place->second += references;
        if (is_new) queue.push_back(entry);
    };
    const auto walk = [&](const auto& visit) {
        while (!queue.empty()) {
            const Entry* entry = queue.back();
            queue.pop_back();
            for (Entry* other : entry->prefetched) visit(other);
        }
    };
    for (Entry* entry : std::exchange(suspects_, {})) reach(entry, 0);
    walk([&](Entry* other) { reach(other, 1); });

    // 2. Spare those with a referrer elsewhere, and all that they reach.
    for (const auto& [entry, references] : doomed) {
        if (entry->referrers > references) queue.push_back(entry);
    }
    for (Entry* entry : queue) doomed.erase(entry);
    walk([&](Entry* other) {
        if (doomed.erase(other) > 0) queue.push_back(other);
    });

    // 3. Free the rest.
    for (const auto& [entry, references] : doomed) {
        cancel(*entry);
        for (Entry* other : entry->prefetched) --other->referrers;
    }
    for (const auto& [entry, references] : doomed) entries_.erase(entries_.find(entry->name));
}

// A callback may release any handle. Those that it makes wait for the next poll, so that this one ends.
void Loader::tell() {
    for (const std::uint64_t last = last_number_;
         !is_closed_ && !untold_.empty() && untold_.begin()->first <= last;) {
        Handle& handle = *untold_.begin()->second;
        if (const std::optional<kiln_event> event = next_event(handle)) {
            const auto callback = handle.tell;
            callback(*event);
        } else {
            untold_.erase(untold_.begin());
        }
    }
}

}  // namespace kiln::runtime
