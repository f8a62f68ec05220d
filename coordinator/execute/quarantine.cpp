#include "coordinator/execute/quarantine.hpp"

#include "common/file.hpp"
#include "common/text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

// The file is a series of notes: a processor's name and its plugin's digest, NUL, an output's name, NUL.
namespace kiln::execute {
namespace {

constexpr std::array fatal_signals = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
constexpr unsigned seconds_to_save = 5;

// A signal handler can take no lock, so each thread has a place of its own here.
std::array<std::atomic<const Quarantine::Watch*>, 4096> watches;
std::atomic<std::size_t> places_given = 0;
thread_local std::atomic<const Quarantine::Watch*>* own_place = nullptr;
std::array<struct sigaction, NSIG> earlier_handlers;

std::string identity_of(const Action& action) {
    return action.job.processor + ' ' + action.program->file(action.program->bundle.plugin).digest.hex();
}

// So that the handler can run even after a stack overflow.
class SpareStack {
public:
    SpareStack() {
        const stack_t spare{.ss_sp = bytes_.get(), .ss_flags = 0, .ss_size = size};
        sigaltstack(&spare, &earlier_);
    }
    ~SpareStack() { sigaltstack(&earlier_, nullptr); }

private:
    static constexpr std::size_t size = 128 << 10;
    std::unique_ptr<char[]> bytes_ = std::make_unique_for_overwrite<char[]>(size);
    stack_t earlier_{};
};

std::atomic<const Quarantine::Watch*>& place_of_this_thread() {
    if (own_place != nullptr) return *own_place;
    static thread_local const SpareStack stack;
    return *(own_place = &watches.at(places_given++ % watches.size()));
}

}  // namespace

int Quarantine::crash_signal() {
    return SIGRTMIN;
}

Quarantine::Quarantine(std::string path, Warn warn) : path_(std::move(path)), warn_(std::move(warn)) {
    const std::string notes = status_of(path_.c_str()) ? File::open(path_).read_all() : "";
    const std::vector<std::string_view> fields = split(notes, '\0');
    for (std::size_t i = 0; i + 1 < fields.size(); i += 2) assets_.emplace(fields[i], fields[i + 1]);
}

bool Quarantine::holds(const Action& action) {
    const auto crash = assets_.empty() ? assets_.end() : assets_.find(identity_of(action));
    if (crash == assets_.end()) return false;
    const std::scoped_lock lock(mutex_);
    if (warned_.insert(crash->first).second) {
        warn_(fmt::format(
            "processor '{}' crashed Kiln while building '{}', so it runs isolated until its plugin changes",
            action.job.processor, crash->second));
    }
    return true;
}

Quarantine::Watch::Watch(const Quarantine& quarantine, const Action& action)
    : path_(quarantine.path_),
      note_(identity_of(action) + '\0' + action.job.outputs.front() + '\0'),
      place_(place_of_this_thread()) {
    static std::once_flag installed;
    std::call_once(installed, [] {
        struct sigaction handler{};
        handler.sa_handler = on_signal;
        handler.sa_flags = SA_ONSTACK;
        for (const int signal : fatal_signals)
            sigaction(signal, &handler, &earlier_handlers.at(static_cast<std::size_t>(signal)));
        std::atexit(on_crash);
    });
    place_ = this;
}

Quarantine::Watch::~Watch() {
    place_ = nullptr;
}

// Returns only if no processor is running.
void Quarantine::Watch::on_crash() {
    // A thread that a plugin started could belong to any of those that are running.
    const Watch* own = own_place != nullptr ? own_place->load() : nullptr;
    bool is_suspected = false;
    bool is_noted = false;
    for (const std::atomic<const Watch*>& place : watches) {
        const Watch* watch = place;
        if (watch == nullptr || (own != nullptr && watch != own)) continue;
        is_suspected = true;
        const int notes = open(watch->path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        is_noted = write(notes, watch->note_.data(), watch->note_.size()) == std::ssize(watch->note_);
    }
    if (!is_suspected) return;
    if (is_noted) kill(getpid(), crash_signal());
    for (unsigned left = seconds_to_save; left > 0;) left = sleep(left);
    constexpr std::string_view message = "kiln: a processor crashed; finished work is kept\n";
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
    _exit(1);
}

void Quarantine::Watch::on_signal(int signal) {
    on_crash();
    sigaction(signal, &earlier_handlers.at(static_cast<std::size_t>(signal)), nullptr);
    raise(signal);
}

}  // namespace kiln::execute
