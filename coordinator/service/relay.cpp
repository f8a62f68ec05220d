#include "coordinator/service/relay.hpp"

#include "common/scope_exit.hpp"

#include <algorithm>

namespace kiln::service {
namespace {

using Clock = std::chrono::steady_clock;

execute::Outcome postponed() {
    execute::Outcome outcome{worker::ActionResult::failure("a file that it uses changed while it ran")};
    outcome.result.report.status = wire::Status::input_changed;
    return outcome;
}

}  // namespace

// What the scheduler sees. Its fields are under the relay's mutex.
class Relay::Run final : public execute::Action, public std::enable_shared_from_this<Run> {
public:
    struct Question {
        std::vector<wire::QueryT> queries;
        OnAnswers on_answers;
        Clock::time_point asked = Clock::now();

        // A processor then ends, to run again, and a tool pauses.
        void refuse() const {
            std::vector<wire::AnswerT> answers(queries.size());
            for (std::size_t i = 0; i < queries.size(); ++i) {
                answers[i].kind = queries[i].kind;
                answers[i].name = queries[i].name;
                answers[i].presence = wire::Presence::pending;
            }
            on_answers(std::move(answers));
        }
    };

    Run(Relay& relay, build::PlannedAction& planned, const Digest& static_key)
        : Action(planned),
          node(planned.node()),
          key(static_key),
          history(planned.history),
          relay_(relay),
          local_because_(local_because) {
        planned.paused.reset();
        local_because = local_because_;
        // Only a process of its own can be cancelled, and a crash there leaves the service running.
        limits.isolate = true;
    }

    void ask(std::vector<wire::QueryT> queries, OnAnswers on_answers) override {
        Question question{std::move(queries), std::move(on_answers)};
        std::unique_lock lock(relay_.mutex_);
        if (!owner && !is_cancelled) return held.push_back(std::move(question));
        if (!owner) return lock.unlock(), question.refuse();
        call_owner(lock, [&](const std::shared_ptr<build::PlannedAction>& asked) {
            asked->ask(std::move(question.queries),
                       [self = shared_from_this(), asked,
                        reply = std::move(question.on_answers)](std::vector<wire::AnswerT> answers) {
                           self->note_files(answers);
                           reply(std::move(answers));
                       });
        });
    }

    std::vector<wire::AnswerT> expected_answers() override {
        std::vector<wire::AnswerT> answers;
        std::unique_lock lock(relay_.mutex_);
        call_owner(lock, [&](const auto& asked) { answers = asked->expected_answers(); });
        note_files(answers);
        return answers;
    }

    std::vector<Content> large_inputs() override {
        std::vector<Content> inputs;
        std::unique_lock lock(relay_.mutex_);
        call_owner(lock, [&](const auto& asked) { inputs = asked->large_inputs(); });
        return inputs;
    }

    void started(std::string_view where) override {
        std::unique_lock lock(relay_.mutex_);
        worker = where;
        if (!is_cancelled) relay_.started_.insert(shared_from_this());
        call_owner(lock, [&](const auto& asked) { asked->started(where); });
    }

    bool has_failed() const { return outcome && outcome->result.report.status == wire::Status::failed; }

    const graph::NodeId node;
    const Digest key;
    const std::shared_ptr<build::RunHistory> history;
    execute::Slots* slots = nullptr;  // While it is there
    std::set<const void*> tasks;      // That have wanted it, and are not over
    std::shared_ptr<build::PlannedAction> owner;
    OnOutcome on_outcome;
    std::optional<std::string> worker;        // Once it has started
    std::optional<execute::Outcome> outcome;  // If it ended without an owner, or failed
    std::uint64_t given_in =
        0;  // The last pass that got it. That one asks again only if it found it outdated
    std::vector<Question> held;
    std::unordered_map<std::string, std::pair<Stamp, Digest>> files;  // That it was given, by path
    std::atomic<bool> is_cancelled = false;

private:
    // Unlocks. The hold keeps the owner's pass from ending meanwhile.
    template <class Call>
    void call_owner(std::unique_lock<std::mutex>& lock, const Call& call) {
        const std::shared_ptr<build::PlannedAction> asked = owner;
        graph::TaskPool* const pool = relay_.pool_;
        if (asked) pool->hold();
        lock.unlock();
        if (!asked) return;
        const ScopeExit release([&] { pool->release(); });
        call(asked);
    }

    void note_files(const std::vector<wire::AnswerT>& answers) {
        const std::scoped_lock lock(relay_.mutex_);
        for (const wire::AnswerT& answer : answers) {
            if (answer.kind == wire::QueryKind::file && !answer.path.empty())
                files[answer.path] = {Stamp{answer.stamp}, answer.digest};
        }
    }

    Relay& relay_;
    const std::string local_because_;
};

void Relay::direct(execute::Slots* slots, const void* task) {
    const std::scoped_lock lock(mutex_);
    slots_ = slots;
    task_ = task;
}

void Relay::began(const build::Pass& pass) {
    const std::scoped_lock lock(mutex_);
    pool_ = &pass.workspace.pool;
    is_last_pass_ = pass.options.is_last;
    ++pass_number_;
}

void Relay::execute(std::shared_ptr<execute::Action> action, OnOutcome on_outcome) {
    const auto planned = std::static_pointer_cast<build::PlannedAction>(std::move(action));
    const Digest key = planned->static_key().digest();
    const bool is_resumed = planned->paused != nullptr;
    const auto fresh = std::make_shared<Run>(*this, *planned, key);
    std::unique_lock lock(mutex_);
    if (is_set_aside_) return lock.unlock(), on_outcome(postponed());

    const auto found = runs_.find(planned->node());
    const std::shared_ptr<Run> earlier = found != runs_.end() ? found->second : nullptr;
    // A task that is set aside again and again would never end if its failures ran each time. For any other,
    // they do.
    const bool is_spent =
        earlier && (earlier->is_cancelled || (earlier->has_failed() && (!earlier->tasks.contains(task_) ||
                                                                        earlier->given_in == pass_number_)));
    const bool adopts = earlier && earlier->key == key && !is_spent && !is_resumed;
    const std::shared_ptr<Run> run = adopts ? earlier : fresh;
    planned->history = run->history;
    if (earlier && !adopts) run->tasks = earlier->tasks;
    run->tasks.insert(task_);
    if (std::optional<execute::Outcome> outcome = run->outcome) {
        run->given_in = pass_number_;
        if (!run->has_failed()) {
            run->outcome.reset();
            forget(run);
        }
        return lock.unlock(), on_outcome(std::move(*outcome));
    }

    run->owner = planned;
    run->on_outcome = std::move(on_outcome);
    if (adopts) {
        std::vector<Run::Question> questions = std::exchange(run->held, {});
        if (const std::optional<std::string> worker = run->worker) planned->started(*worker);
        lock.unlock();
        for (Run::Question& question : questions)
            run->ask(std::move(question.queries), std::move(question.on_answers));
        return;
    }

    if (earlier) forget(earlier);
    runs_[run->node] = run;
    run->slots = slots_;
    if (!run->limits.pool.empty()) {
        auto& [slots, count] = pools_.try_emplace(run->limits.pool, slots_, 0).first->second;
        run->slots = slots;
        ++count;
    }
    ++under_way_;
    execute::Slots* const slots = run->slots;
    // The run may be handed back at any moment, and the slots must not go while they are called.
    graph::TaskPool& pool = *pool_;
    pool.hold();
    lock.unlock();
    const ScopeExit release([&] { pool.release(); });
    if (earlier) withdraw({earlier});
    slots->execute(run, [this, run](execute::Outcome outcome) { finish(run, std::move(outcome)); });
    if (run->is_cancelled) withdraw({run});
}

void Relay::finish(const std::shared_ptr<Run>& run, execute::Outcome outcome) {
    std::unique_lock lock(mutex_);
    started_.erase(run);
    if (const auto pool = pools_.find(run->limits.pool); pool != pools_.end() && --pool->second.second == 0)
        pools_.erase(pool);
    const std::shared_ptr<build::PlannedAction> owner = std::move(run->owner);
    const OnOutcome on_outcome = std::exchange(run->on_outcome, nullptr);
    const bool was_cancelled = run->is_cancelled;
    const bool is_kept = !was_cancelled && (!owner || outcome.result.report.status == wire::Status::failed);
    if (is_kept) run->outcome = owner ? outcome : std::exchange(outcome, {});
    if (owner) run->given_in = pass_number_;
    if (!is_kept) forget(run);
    run->slots = nullptr;
    lock.unlock();

    if (was_cancelled) outcome = postponed();
    if (owner) on_outcome(std::move(outcome));
    lock.lock();
    if (--under_way_ == 0) landed_.notify_all();
}

void Relay::release() {
    std::vector<std::pair<std::shared_ptr<build::PlannedAction>, OnOutcome>> owners;
    Runs unstarted;
    {
        const std::scoped_lock lock(mutex_);
        for (const auto& [node, run] : runs_) {
            if (!run->owner) continue;
            owners.emplace_back(std::move(run->owner), std::exchange(run->on_outcome, nullptr));
            if (!run->worker) unstarted.push_back(run);
        }
        for (const std::shared_ptr<Run>& run : unstarted) forget(run);
    }
    withdraw(unstarted);
    for (const auto& [owner, on_outcome] : owners) on_outcome(postponed());
}

void Relay::outdate(const std::string& path) {
    std::vector<std::pair<std::shared_ptr<Run>, std::pair<Stamp, Digest>>> users;
    {
        const std::scoped_lock lock(mutex_);
        for (const std::shared_ptr<Run>& run : started_) {
            const auto file = run->files.find(path);
            if (file != run->files.end() && !(run->owner && is_last_pass_))
                users.emplace_back(run, file->second);
        }
    }
    Runs outdated;
    for (const auto& [run, given] : users) {
        try {
            if (still_has(path, given.first, given.second)) continue;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what cannot be read has changed
        }
        outdated.push_back(run);
    }
    withdraw(outdated);
}

void Relay::refuse_old_questions() {
    constexpr auto patience = std::chrono::milliseconds(500);
    std::vector<Run::Question> old;
    {
        const std::scoped_lock lock(mutex_);
        for (const std::shared_ptr<Run>& run : started_) {
            if (run->held.empty() || Clock::now() - run->held.front().asked < patience) continue;
            std::ranges::move(std::exchange(run->held, {}), std::back_inserter(old));
        }
    }
    for (const Run::Question& question : old) question.refuse();
}

bool Relay::is_idle() {
    const std::scoped_lock lock(mutex_);
    return started_.empty() &&
           std::ranges::all_of(runs_, [](const auto& entry) { return entry.second->has_failed(); });
}

void Relay::cancel(const void* task) {
    Runs left;
    std::unique_lock lock(mutex_);
    for (const auto& [node, run] : runs_) {
        run->tasks.erase(task);
        if (task == nullptr || run->tasks.empty()) left.push_back(run);
    }
    for (const std::shared_ptr<Run>& run : left) forget(run);
    lock.unlock();
    withdraw(left);
    if (task != nullptr) return;
    lock.lock();
    landed_.wait(lock, [this] { return under_way_ == 0; });
}

void Relay::forget(const std::shared_ptr<Run>& run) {
    const auto found = runs_.find(run->node);
    if (found != runs_.end() && found->second == run) runs_.erase(found);
}

void Relay::withdraw(const Runs& runs) {
    std::set<execute::Slots*> places;
    std::vector<Run::Question> questions;
    std::unique_lock lock(mutex_);
    for (const std::shared_ptr<Run>& run : runs) {
        run->is_cancelled = true;
        if (run->slots != nullptr) places.insert(run->slots);
        std::ranges::move(std::exchange(run->held, {}), std::back_inserter(questions));
    }
    if (places.empty()) return;
    ++under_way_;
    lock.unlock();
    for (execute::Slots* slots : places)
        slots->withdraw([](const execute::Action& action) {
            return static_cast<const Run&>(action).is_cancelled.load();
        });
    for (const Run::Question& question : questions) question.refuse();
    lock.lock();
    if (--under_way_ == 0) landed_.notify_all();
}

}  // namespace kiln::service
