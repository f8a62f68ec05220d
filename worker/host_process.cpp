#include "worker/host_process.hpp"

#include <sys/wait.h>

namespace kiln::worker {

std::unique_ptr<Child> launch_here(const Command& command, const File& console, const File& channel) {
    return std::make_unique<Process>(command, console, &channel);
}

HostProcess::HostProcess(const Command& command, const Launch& launch, std::pair<File, File> ends)
    : pipe_(std::move(ends.first)), process_(launch(command, console_, ends.second)) {
    ends.second.close();
    wire::FinishedT ending;
    std::optional<wire::Message> greeting = receive(ending);
    if (!greeting) {
        const std::string console = take_console();
        throw Error("{}", console.empty() ? "the plugin " + ending.death + " as it loaded" : console);
    }
    description_ = wire::expect<wire::PluginT>(std::move(*greeting));
}

wire::FinishedT HostProcess::run(wire::RunT request, vfs::FileSource& files, SlotLender& lender) {
    pipe_.send(wire::message(std::move(request)));
    wire::FinishedT finished;
    while (std::optional<wire::Message> message = receive(finished)) {
        if (wire::AskT* ask = message->AsAsk()) {
            wire::AnswersT reply;
            reply.answers = files.ask(std::move(ask->queries));
            pipe_.send(wire::message(std::move(reply)));
        } else if (wire::AnswerT* file = message->AsAnswer()) {
            files.fetch(*file);
            pipe_.send(std::move(*message));
        } else if (wire::BorrowT* loan = message->AsBorrow()) {
            loan->slots = lender.borrow(loan->slots);
            pipe_.send(std::move(*message));
        } else {
            finished = wire::expect<wire::FinishedT>(std::move(*message));
            break;
        }
    }
    finished.console = take_console();
    return finished;
}

void HostProcess::abort() {
    is_aborted_ = true;
    pipe_.hang_up();
}

std::optional<wire::Message> HostProcess::receive(wire::FinishedT& death) {
    try {
        if (std::optional<wire::Message> message = pipe_.receive()) return message;
    } catch (const Error&) {
        death.death = "wrote to a descriptor that is not its own";
        return std::nullopt;
    }
    const int status = is_aborted_ ? W_EXITCODE(0, SIGKILL) : process_->wait();
    death.death = describe_ending(status).value_or("exited");
    death.exit_status = shell_status(status);
    return std::nullopt;
}

std::string HostProcess::take_console() {
    constexpr std::uint64_t limit = 1 << 20;
    const std::uint64_t size = console_.status().size;
    if (size == 0) return {};
    std::string text(std::min(size, limit), '\0');
    console_.read_at(0, text);
    console_.truncate(0);
    if (size > limit) text += "\n(the rest is cut, at 1 MiB)";
    while (text.ends_with('\n')) text.pop_back();
    return text;
}

ActionResult unpack_result(wire::FinishedT& finished, const wire::JobT& job) {
    ActionResult result;
    if (finished.death.empty())
        result = {wire::unpack<wire::ReportT>(finished.report), std::move(finished.outputs)};
    std::vector<wire::LogLineT>& log = result.report.log;
    if (!finished.console.empty())
        log.push_back(wire::log_line(wire::Level::note, std::move(finished.console)));
    if (!finished.death.empty()) {
        result.report.exit_status = finished.exit_status;
        log.push_back(wire::log_line(wire::Level::error,
                                     (job.tool ? "the tool's watcher " : "the processor ") + finished.death,
                                     job.input));
    }
    return result;
}

}  // namespace kiln::worker
