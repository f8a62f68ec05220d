// A small engine that draws nothing: it loads a level and all that it refers to, and reports what changes.
#include "references.hpp"

#include <iostream>
#include <map>

namespace {

using kiln::runtime::Asset;
using kiln::runtime::Event;
using kiln::runtime::Runtime;

constexpr std::string_view usage = R"(usage: kiln-example-engine LEVEL SOURCE [--lang LANGUAGE] [--watch]
A source is one of:
  --folder DIR                                  cooked files, such as out/pc
  --folder DIR --pack NAME                      a pack in that folder, with its bases
  --project DIR [--platform NAME]               the project's `kiln serve`
  --connect HOST:PORT --key FILE [--platform NAME]
)";

class Scene {
public:
    Scene(Runtime& runtime, std::string level) : runtime_(runtime), level_(std::move(level)) { want(level_); }

    // Returns whether everything has loaded.
    bool summarize() const {
        std::size_t size = 0;
        std::size_t failed = 0;
        for (const auto& [name, resource] : resources_) {
            size += resource.bytes.size();
            failed += resource.bytes && resource.asset.problem().empty() ? 0 : 1;
        }
        std::cout << "ready: " << resources_.size() << " assets, " << size << " bytes, " << failed
                  << " failed\n";
        return failed == 0;
    }

private:
    struct Resource {
        Asset asset;
        kiln::runtime::Bytes bytes;  // What a renderer would be drawing from
        std::set<std::string> references;
    };

    void want(const std::string& name) {
        // The next level's pack is for when the player gets there.
        if (name.ends_with(".pak") || resources_.contains(name)) return;
        resources_[name].asset = runtime_.load(
            name, [this, name](const Asset& asset, Event event) { hear(resources_.at(name), asset, event); });
    }

    void hear(Resource& resource, const Asset& asset, Event event) {
        if (event == Event::failed) {
            std::cout << "failed " << asset.name() << ": " << asset.problem() << '\n';
        } else if (event == Event::recovered) {
            std::cout << "recovered " << asset.name() << '\n';
        } else {
            std::cout << (event == Event::loaded ? "loaded " : "reloaded ") << asset.name() << " ("
                      << asset.bytes().size() << " bytes)\n";
            use(resource);
            if (event == Event::reloaded) drop_unused();
        }
    }

    void use(Resource& resource) {
        resource.bytes = {};
        try {
            resource.references = example::references_in(resource.asset.bytes());
            resource.bytes = resource.asset.bytes();
        } catch (const std::runtime_error& error) {
            std::cout << "failed " << resource.asset.name() << ": " << error.what() << '\n';
        }
        for (const std::string& name : resource.references) want(name);
    }

    void drop_unused() {
        std::map<std::string, Resource> used;
        for (std::vector<std::string> queue = {level_}; !queue.empty();) {
            auto resource = resources_.extract(queue.back());
            queue.pop_back();
            if (!resource) continue;
            queue.insert(queue.end(), resource.mapped().references.begin(),
                         resource.mapped().references.end());
            used.insert(std::move(resource));
        }
        for (const auto& [name, resource] : resources_)
            std::cout << "dropped " << resource.asset.name() << '\n';
        resources_ = std::move(used);
    }

    Runtime& runtime_;
    std::string level_;
    std::map<std::string, Resource> resources_;
};

using Options = std::map<std::string, std::string>;

// Nothing if the usage is bad. The level is under the empty name.
Options parse(const std::vector<std::string>& words) {
    const std::set<std::string> known = {"--folder", "--pack",     "--project", "--connect",
                                         "--key",    "--platform", "--lang"};
    Options options;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (known.contains(*word) && word + 1 != words.end()) {
            const std::string& option = *word;
            options[option] = *++word;
        } else if (*word == "--watch") {
            options[*word];
        } else if (word->starts_with('-') || !options.emplace("", *word).second) {
            return {};
        }
    }
    const bool has_one_source =
        options.count("--folder") + options.count("--project") + options.count("--connect") == 1;
    const bool is_complete = options.contains("") && options.count("--pack") <= options.count("--folder") &&
                             options.count("--key") == options.count("--connect");
    return has_one_source && is_complete ? options : Options();
}

void mount(Runtime& runtime, Options& options) {
    const auto on_connection = [](const std::string& problem) {
        std::cout << (problem.empty() ? "connected" : "disconnected: " + problem) << '\n';
    };
    if (options.contains("--lang")) runtime.bind("lang", options["--lang"]);
    if (options.contains("--pack")) {
        runtime.mount_pack(options["--folder"], options["--pack"]);
    } else if (options.contains("--folder")) {
        runtime.mount_folder(options["--folder"]);
    } else if (options.contains("--project")) {
        runtime.mount_service(options["--project"], options["--platform"], on_connection);
    } else {
        runtime.mount_remote_service(options["--connect"], options["--key"], options["--platform"],
                                     on_connection);
    }
}

}  // namespace

int main(int count, char** words) try {
    Options options = parse({words + 1, words + count});
    if (options.empty()) {
        std::cerr << usage;
        return 2;
    }
    std::cout << std::unitbuf;
    Runtime runtime;
    mount(runtime, options);
    Scene scene(runtime, options[""]);
    runtime.finish();
    const bool is_whole = scene.summarize();
    // A game would call poll() once a frame.
    while (options.contains("--watch")) runtime.poll(std::chrono::hours(1));
    return is_whole ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "kiln-example-engine: " << error.what() << '\n';
    return 1;
}
