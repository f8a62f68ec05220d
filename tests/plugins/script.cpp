// The `script` processor does what its `run` setting and then its input say, a "VERB ARGUMENT" a line.
// Most verbs add to a text, which becomes the first output unless `save` or `discard` took it.
#include <kiln/processor.hpp>

#include <glob.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace {

using kiln::sdk::BuildContext;
using kiln::sdk::Location;

struct Step {
    std::string verb;
    std::string argument;
    Location where;
};

void parse(const std::string& text, std::string_view file, std::vector<Step>& steps) {
    std::istringstream lines(text);
    std::uint32_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        ++number;
        if (line.empty() || line.starts_with('#')) continue;
        const std::size_t space = line.find(' ');
        steps.push_back({line.substr(0, space), space == std::string::npos ? "" : line.substr(space + 1),
                         Location{file, number}});
    }
}

// Returns whether anyone listens at the socket. If `waits`, blocks until they end the connection.
bool visit(const std::string& name, bool waits) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t size = name.copy(address.sun_path, sizeof address.sun_path);
    const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size);
    const int door = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_answered = connect(door, reinterpret_cast<const sockaddr*>(&address), length) == 0;
    char byte = 0;
    if (is_answered && waits) TEMP_FAILURE_RETRY(read(door, &byte, 1));
    close(door);
    return is_answered;
}

[[noreturn]] void crash() {
    const rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
    std::abort();
}

void overflow_stack() {
    static volatile bool goes_on = true;
    [[maybe_unused]] volatile char frame[1024] = {};
    if (goes_on) overflow_stack();
    frame[0] = 1;
}

class Interpreter {
public:
    Interpreter(BuildContext& context, std::string text) : context_(context), text_(std::move(text)) {}

    void run(const std::vector<Step>& steps) {
        for (const Step& step : steps) {
            if (!(look(step) || trespass(step) || produce(step) || report(step) || misbehave(step)))
                context_.fail("unknown verb '" + step.verb + "'", step.where);
        }
        if (!is_taken_) context_.write(context_.output(), text_);
    }

private:
    bool look(const Step& step) {
        const auto& [verb, argument, where] = step;
        if (verb == "read") {
            text_ += context_.read(argument, where);
        } else if (verb == "refer") {
            text_ += context_.read(context_.resolve(argument, where), where);
        } else if (verb == "follow") {
            const std::string pointer = context_.read(argument, where);
            text_ += context_.read(pointer.substr(0, pointer.find('\n')), where);
        } else if (verb == "first") {
            const std::string nearer = argument.substr(0, argument.find(' '));
            text_ +=
                context_.read(context_.exists(nearer) ? nearer : argument.substr(nearer.size() + 1), where);
        } else if (verb == "probe") {
            say(context_.exists(argument) ? "present" : "absent");
        } else if (verb == "list") {
            for (const std::string& name : context_.list(argument)) say(name);
        } else if (verb == "glob") {
            for (const std::string& name : context_.glob(argument)) say(name);
        } else if (verb == "gather") {
            for (const std::string& name : context_.glob(argument)) text_ += context_.read(name, where);
        } else if (verb == "variable") {
            const char* value = std::getenv(argument.c_str());
            say(value != nullptr ? value : "unset");
        } else if (verb == "needs") {
            for (const std::string& name : context_.needs()) say(name);
        } else {
            return verb == "depend";
        }
        return true;
    }

    // Goes past the context, to the machine's own clock and files.
    bool trespass(const Step& step) {
        if (step.verb == "clock")
            say(std::to_string(std::chrono::steady_clock::now().time_since_epoch() /
                               std::chrono::microseconds(1)));
        if (step.verb == "knock") say(visit(step.argument, false) ? "answered" : "shut");
        if (step.verb != "peek" && step.verb != "poke") return step.verb == "clock" || step.verb == "knock";
        glob_t found{};
        glob(step.argument.c_str(), 0, nullptr, &found);
        for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
            if (step.verb == "peek") {
                text_ += (std::ostringstream() << std::ifstream(path).rdbuf()).str();
            } else {
                chmod(path, 0777);
                if (std::ofstream(path, std::ios::app) << '!' || truncate(path, 0) == 0 || unlink(path) == 0)
                    say(path);
            }
        }
        globfree(&found);
        return true;
    }

    bool produce(const Step& step) {
        const auto& [verb, argument, where] = step;
        if (verb == "say") {
            say(argument);
        } else if (verb == "save") {
            context_.write(argument, std::exchange(text_, {}));
            is_taken_ = true;
        } else if (verb == "discard") {
            is_taken_ = true;
        } else if (verb == "stream") {
            stream(argument);
        } else if (verb == "spread") {
            spread(std::stoul(argument));
        } else if (verb == "emit") {
            context_.runtime_dependency(argument);
        } else {
            return false;
        }
        return true;
    }

    bool report(const Step& step) const {
        const auto& [verb, argument, where] = step;
        if (verb == "fail") context_.fail(argument, where);
        if (verb == "warn") {
            context_.warn(argument, where);
        } else if (verb == "print") {
            std::puts(argument.c_str());
        } else if (verb == "stderr") {
            std::fprintf(stderr, "%s\n", argument.c_str());
        } else {
            return false;
        }
        return true;
    }

    static bool misbehave(const Step& step) {
        if (step.verb == "throw") throw std::runtime_error(step.argument);
        if (step.verb == "crash") crash();
        if (step.verb == "exit") std::_Exit(std::stoi(step.argument));
        if (step.verb == "quit") std::exit(std::stoi(step.argument));
        if (step.verb == "overflow") overflow_stack();
        if (step.verb == "scribble") return write(3, "not a message at all", 20) > 0;
        if (step.verb == "gate") visit('\0' + step.argument, true);
        if (step.verb == "sleep") usleep(static_cast<useconds_t>(std::stoi(step.argument) * 1000));
        return step.verb == "gate" || step.verb == "sleep";
    }

    void say(const std::string& line) { text_ += line + '\n'; }

    // Says how many tasks ran at once. Those from 50 on throw.
    void spread(std::size_t count) {
        std::mutex mutex;
        int running = 0;
        int most = 0;
        const auto add = [&](int change) {
            const std::scoped_lock lock(mutex);
            most = std::max(most, running += change);
        };
        context_.spread(count, [&](std::size_t index) {
            if (index >= 50) throw std::runtime_error("task " + std::to_string(index) + " threw");
            add(1);
            usleep(10'000);
            add(-1);
        });
        say(std::to_string(most));
    }

    // Writes the text so far and then a file to the first output, in bounded memory.
    void stream(const std::string& name) {
        context_.write(context_.output(), std::exchange(text_, {}));
        const std::uint64_t size = context_.info(name).size;
        std::vector<std::byte> buffer(1 << 20);
        for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
            const std::span piece(buffer.data(), std::min<std::uint64_t>(buffer.size(), size - offset));
            context_.read_at(name, offset, piece);
            context_.write(context_.output(), piece);
        }
    }

    BuildContext& context_;
    std::string text_;
    bool is_taken_ = false;
};

struct Script {
    static constexpr std::string_view name = "script";
    static constexpr unsigned version = 1;

    std::string run;
    std::string title;
    int repeat = 1;
    std::vector<std::string> uses;

    void settings(kiln::sdk::Settings& settings) {
        settings.add("run", run, "Lines to obey before the input's");
        settings.add("title", title, "The output's first line");
        settings.add("repeat", repeat, "How many times the title appears").between(1, 9);
        settings.add("uses", uses, "Static dependencies");
    }

    void static_dependencies(kiln::sdk::StaticContext& context) const {
        for (const std::string& used : uses) context.depend(used);
    }

    void dynamic_dependencies(kiln::sdk::DynamicContext& context) const {
        for (const Step& step : steps(context)) {
            if (step.verb == "depend") context.depend(step.argument);
        }
    }

    void build(BuildContext& context) const {
        std::string heading;
        for (int i = 0; i < repeat && !title.empty(); ++i) heading += title + '\n';
        Interpreter(context, heading).run(steps(context));
    }

    std::vector<Step> steps(const kiln::sdk::Reader& context) const {
        std::vector<Step> result;
        parse(run, {}, result);
        if (context.has_input()) parse(context.read_text(context.input()), context.input(), result);
        return result;
    }
};

}  // namespace

KILN_PLUGIN(Script)
