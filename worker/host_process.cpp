#include "worker/host_process.hpp"

namespace kiln::worker {

HostProcess::HostProcess(const Command& command, std::pair<File, File> ends)
    : pipe_(std::move(ends.first)), process_(command, console_, &ends.second) {
    ends.second.close();
    std::optional<wire::Message> greeting = pipe_.receive();
    if (!greeting) {
        const std::string death = process_.wait().value_or("exited");
        const std::string console = take_console();
        throw Error("{}", console.empty() ? "the plugin " + death + " as it loaded" : console);
    }
    description_ = wire::expect<wire::PluginT>(std::move(*greeting));
}

wire::FinishedT HostProcess::run(wire::RunT request, vfs::FileSource& files) {
    pipe_.send(wire::message(std::move(request)));
    wire::FinishedT finished;
    for (;;) {
        std::optional<wire::Message> message = pipe_.receive();
        if (!message) {
            finished.death = process_.wait().value_or("exited");
            break;
        }
        if (wire::AskT* ask = message->AsAsk()) {
            wire::AnswersT reply;
            reply.answers = files.ask(std::move(ask->queries));
            pipe_.send(wire::message(std::move(reply)));
        } else if (wire::AnswerT* file = message->AsAnswer()) {
            files.fetch(*file);
            pipe_.send(std::move(*message));
        } else {
            finished = wire::expect<wire::FinishedT>(std::move(*message));
            break;
        }
    }
    finished.console = take_console();
    return finished;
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

ActionResult unpack_result(wire::FinishedT finished, const wire::JobT& job) {
    ActionResult result;
    if (finished.death.empty())
        result = {wire::unpack<wire::ReportT>(finished.report), std::move(finished.outputs)};
    std::vector<wire::LogLineT>& log = result.report.log;
    if (!finished.console.empty())
        log.push_back(wire::log_line(wire::Level::note, std::move(finished.console)));
    if (!finished.death.empty()) {
        log.push_back(wire::log_line(wire::Level::error,
                                     (job.tool ? "the tool's watcher " : "the processor ") + finished.death,
                                     job.input));
    }
    return result;
}

}  // namespace kiln::worker
