// An engine for tests and benchmarks. It obeys a command a line, of words that tabs separate, and answers
// each with lines and then an empty one. It polls only when it is told to.
#include "common/digest.hpp"
#include "common/text.hpp"

#include <kiln/runtime.hpp>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>

namespace {

using namespace kiln::runtime;
using Clock = std::chrono::steady_clock;

std::string describe(const Bytes& bytes) {
    if (!bytes) return "none";
    return bytes.size() <= 64 ? std::string(bytes.view()) : kiln::digest_of(bytes.view()).hex();
}

template <class... Words>
void say(const Words&... words) {
    const auto on_one_line = [](std::string word) {
        std::ranges::replace(word, '\n', ' ');
        return word.erase(word.find_last_not_of(' ') + 1);
    };
    ((std::cout << on_one_line(words) << '\t'), ...) << '\n';
}

class Probe {
public:
    void obey(const std::string& verb, const std::string& first, const std::string& second) {
        if (!(mount(verb, first, second) || use(verb, first, second) || measure(verb, first, second)))
            throw RuntimeError("unknown command");
    }

private:
    bool mount(const std::string& verb, const std::string& first, const std::string& second) {
        const auto hear = [this](const std::string& problem) {
            ++events_;
            problem.empty() ? say("connected") : say("disconnected", problem);
        };
        if (verb == "pack") {
            mounts_[second] = runtime().mount_pack(first, second);
        } else if (verb == "folder") {
            mounts_[first] = runtime().mount_folder(first);
        } else if (verb == "service") {
            mounts_[first] = runtime().mount_service(first, second, hear);
        } else if (verb == "remote") {
            mounts_[first] = runtime().mount_remote_service(first, second, "", hear);
        } else if (verb == "unmount") {
            runtime().unmount(mounts_[first]);
        } else if (verb == "bind") {
            runtime().bind(first, second);
        } else if (verb == "prefetch") {
            runtime().set_prefetch(first == "on");
        } else if (verb == "destroy") {
            runtime_.reset();
        } else {
            return false;
        }
        return true;
    }

    bool use(const std::string& verb, const std::string& name, const std::string& option) {
        if (verb == "load") {
            load(name, option == "once");
        } else if (verb == "release") {
            assets_.erase(name);
        } else if (verb == "hold") {
            held_ = assets_.at(name).front().bytes();
        } else if (verb == "held") {
            say(describe(held_));
        } else if (verb == "show") {
            for (const Asset& asset : assets_.at(name))
                say(describe(asset.bytes()), std::to_string(std::uintptr_t(asset.bytes().data())));
        } else if (verb == "poll") {
            runtime().poll();
        } else if (verb == "finish") {
            runtime().finish();
        } else if (verb == "wait") {
            wait();
        } else {
            return false;
        }
        return true;
    }

    // In seconds, until the next callback.
    bool measure(const std::string& verb, const std::string& first, const std::string& second) {
        const Clock::time_point start = Clock::now();
        if (verb == "time-load") {
            load(first, false);
        } else if (verb == "time-save") {
            std::ofstream(first) << second;
        } else {
            return false;
        }
        wait();
        say(std::to_string(std::chrono::duration<double>(heard_at_ - start).count()));
        return true;
    }

    void load(const std::string& name, bool releases_itself) {
        assets_[name].push_back(runtime().load(name, [=, this](const Asset& asset, Event event) {
            heard_at_ = Clock::now();
            ++events_;
            if (releases_itself) assets_.erase(name);
            constexpr const char* events[] = {"loaded", "reloaded", "failed", "recovered"};
            say(events[static_cast<int>(event)], asset.name(),
                event == Event::failed ? asset.problem() : describe(asset.bytes()));
        }));
    }

    void wait() {
        for (const std::size_t before = events_; events_ == before;) runtime().poll(std::chrono::hours(1));
    }

    Runtime& runtime() { return *runtime_; }

    std::unique_ptr<Runtime> runtime_ = std::make_unique<Runtime>();
    std::map<std::string, kiln_mount> mounts_;
    std::map<std::string, std::vector<Asset>> assets_;
    Bytes held_;
    std::size_t events_ = 0;
    Clock::time_point heard_at_;
};

}  // namespace

int main() try {
    std::ios::sync_with_stdio(false);
    Probe probe;
    for (std::string line; std::getline(std::cin, line); std::cout << '\n' << std::flush) {
        std::vector<std::string_view> words = kiln::split(line, '\t');
        words.resize(3);
        try {
            probe.obey(std::string(words[0]), std::string(words[1]), std::string(words[2]));
        } catch (const RuntimeError& error) {
            say("error", error.what());
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
