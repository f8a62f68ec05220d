// A build's file has one line of JSON for each Part.
#include "coordinator/service/page/build_log.hpp"

#include "common/text.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <filesystem>

namespace kiln::service::page {
namespace {

constexpr std::size_t max_kept = 100;
constexpr std::size_t max_kept_minor = 30;
constexpr std::size_t max_unfinished = 32;

bool did_nothing(const json::object& summary) {
    const json::value& actions = summary.at("actions");
    return summary.at("state") == "succeeded" && actions.at("ran") == 0 && actions.at("cached") == 0;
}

// These come by the hundred, and must not push out the builds that someone will look for.
bool is_minor(const json::object& summary) {
    return summary.at("origin") == "assets" || did_nothing(summary);
}

json::object read_part(const std::string& path, BuildLog::Part part) {
    const Mapping file(File::open(path));
    return json::parse(split(file.bytes(), '\n').at(static_cast<std::size_t>(part))).as_object();
}

}  // namespace

class BuildLog::Recorder final : public Witness {
public:
    Recorder(std::shared_ptr<BuildLog> log, std::shared_ptr<Recording> recording)
        : log_(std::move(log)), recording_(std::move(recording)) {}

    void began(bool) override { record(&Recording::began); }
    void note(const std::string& message) override { record(&Recording::say, "note", message); }
    void warn(const std::string& message) override { record(&Recording::say, "warning", message); }
    void queued(build::ActionName action, std::chrono::microseconds) override {
        record(&Recording::queued, action);
    }
    void started(build::ActionName action, std::string_view worker) override {
        record(&Recording::started, action, worker);
    }
    void stopped(build::ActionName action) override { record(&Recording::stopped, action); }
    void ended(const build::ActionEnd& end) override { record(&Recording::ended, end); }

    void finished(const BuildEnd& end) override {
        recording_->finished(end);
        log_->close(recording_);
    }

private:
    void record(auto event, const auto&... arguments) {
        std::invoke(event, *recording_, arguments...);
        log_->changed();
    }

    const std::shared_ptr<BuildLog> log_;
    const std::shared_ptr<Recording> recording_;
};

BuildLog::BuildLog(std::string folder) : folder_(std::move(folder)) {
    make_folders(folder_);
    for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder_)) {
        try {
            const json::object summary = read_part(path, Part::summary);
            const auto id = summary.at("id").to_number<std::uint64_t>();
            if (path != path_of(id) || did_nothing(summary) || !summary.contains("origin"))
                throw Error("not a build");
            entries_[id].summary = summary;
            last_id_ = std::max(last_id_, id);
        } catch (const std::exception&) {
            remove_tree(path);
        }
    }
}

std::shared_ptr<Witness> BuildLog::witness_for(const BuildOrder& order) {
    const std::scoped_lock lock(mutex_);
    return open(order);
}

std::uint64_t BuildLog::adopt(BuildOrder& order) {
    std::unique_lock lock(mutex_);
    const auto is_unfinished = [](const auto& entry) { return entry.second.canceller.has_value(); };
    if (std::cmp_greater_equal(std::ranges::count_if(entries_, is_unfinished), max_unfinished))
        throw Refusal(429, fmt::format("{} builds are waiting already", max_unfinished));
    order.witness = open(order);
    const std::uint64_t id = last_id_;
    order.cancelled = entries_[id].canceller.emplace().get_token();
    lock.unlock();
    changed();
    return id;
}

std::shared_ptr<Witness> BuildLog::open(const BuildOrder& order) {
    const auto recording = std::make_shared<Recording>(++last_id_, order);
    entries_[last_id_].recording = recording;
    return std::make_shared<Recorder>(shared_from_this(), recording);
}

void BuildLog::close(const std::shared_ptr<Recording>& recording) {
    const json::object summary = recording->summary();
    std::unique_lock lock(mutex_);
    const Entry before = std::exchange(entries_[recording->id], {recording, summary});
    ++ended_count_;
    lock.unlock();
    changed();
    before.for_end.wake_all();
    background_.post([this, recording, is_worth_keeping = !did_nothing(summary)] {
        try {
            drop_oldest();
            if (is_worth_keeping) save(*recording);
        } catch (const Error& error) {
            recording->say("warning", fmt::format("this build's record cannot be kept: {}", error.what()));
        }
    });
}

// Not synced: that would slow the next build, and a file that is cut short only loses a record.
void BuildLog::save(const Recording& recording) {
    const std::string text = fmt::format("{}\n{}\n{}\n", serialize(recording.summary()),
                                         serialize(recording.details()), serialize(recording.timeline()));
    make_folders(folder_);
    File::create(path_of(recording.id)).write(text);
    const std::scoped_lock lock(mutex_);
    if (const auto entry = entries_.find(recording.id); entry != entries_.end()) {
        entry->second.recording = nullptr;
    } else {
        remove_file(path_of(recording.id));
    }
}

void BuildLog::drop_oldest() {
    std::vector<std::uint64_t> dropped;
    {
        const std::scoped_lock lock(mutex_);
        std::size_t minor = 0;
        std::size_t major = 0;
        for (const auto& [id, entry] : entries_) {
            if (entry.summary && (is_minor(*entry.summary) ? ++minor > max_kept_minor : ++major > max_kept))
                dropped.push_back(id);
        }
        for (const std::uint64_t id : dropped) entries_.erase(id);
    }
    for (const std::uint64_t id : dropped) remove_file(path_of(id));
}

void BuildLog::cancel(std::uint64_t id) {
    const Entry entry = find(id);
    if (entry.canceller) {
        entry.canceller->request_stop();
    } else if (!entry.summary) {
        throw Refusal(409, "only whoever started this build can cancel it");
    }
}

json::object BuildLog::read(std::uint64_t id, Part part) const {
    const Entry entry = find(id);
    if (part == Part::summary) return entry.summary ? *entry.summary : entry.recording->summary();
    if (entry.recording)
        return part == Part::details ? entry.recording->details() : entry.recording->timeline();
    try {
        return read_part(path_of(id), part);
    } catch (const std::exception&) {
        throw Refusal(404, fmt::format("the record of build {} is lost", id));
    }
}

BuildLog::Activity BuildLog::activity() const {
    const std::scoped_lock lock(mutex_);
    return {ended_count_,
            std::ranges::any_of(entries_, [](const auto& entry) { return !entry.second.summary; })};
}

json::array BuildLog::summaries(std::size_t max_ended) const {
    const std::scoped_lock lock(mutex_);
    json::array list;
    std::size_t for_assets = 0;
    std::size_t others = 0;
    for (const auto& [id, entry] : entries_) {
        if (!entry.summary || ++(entry.summary->at("origin") == "assets" ? for_assets : others) <= max_ended)
            list.push_back(entry.summary ? *entry.summary : entry.recording->summary());
    }
    return list;
}

void BuildLog::Waiters::add(SharedCall call, std::function<void()> wake) {
    std::erase_if(waiting_,
                  [](const auto& waiter) { return waiter.first->request().ended.stop_requested(); });
    waiting_.emplace_back(std::move(call), std::move(wake));
}

void BuildLog::Waiters::wake_all() const {
    for (const auto& [call, wake] : waiting_) {
        if (!call->request().ended.stop_requested()) wake();
    }
}

void BuildLog::await_change(std::uint64_t seen, SharedCall call, std::function<void()> wake) {
    std::unique_lock lock(mutex_);
    // Set before the version is read, as `changed` does the reverse, so one of the two sees the other.
    has_waiters_ = true;
    if (version_ == seen) return for_change_.add(std::move(call), std::move(wake));
    lock.unlock();
    wake();
}

void BuildLog::await_end(std::uint64_t id, SharedCall call, std::function<void()> wake) {
    std::unique_lock lock(mutex_);
    if (const auto entry = entries_.find(id); entry != entries_.end() && !entry->second.summary)
        return entry->second.for_end.add(std::move(call), std::move(wake));
    lock.unlock();
    wake();
}

void BuildLog::changed() {
    ++version_;
    if (!has_waiters_.exchange(false)) return;
    std::unique_lock lock(mutex_);
    const Waiters woken = std::exchange(for_change_, {});
    lock.unlock();
    woken.wake_all();
}

BuildLog::Entry BuildLog::find(std::uint64_t id) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end()) throw Refusal(404, fmt::format("there is no record of a build {}", id));
    return found->second;
}

std::string BuildLog::path_of(std::uint64_t id) const {
    return fmt::format("{}/{}.jsonl", folder_, id);
}

}  // namespace kiln::service::page
