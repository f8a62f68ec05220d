// Every name in the project, built or not, kept for searching. For any thread.
#pragma once

#include "coordinator/service/page/call.hpp"
#include "coordinator/service/page/survey.hpp"
#include "coordinator/service/service.hpp"

#include <future>

namespace kiln::service::page {

// A name can be of several kinds. Each has the bit of its position here.
constexpr std::array<std::string_view, 5> kind_names = {"source", "output", "target", "level", "pack"};

// One platform's names at one moment.
class NameList {
public:
    struct Match {
        std::string_view name;
        unsigned kinds = 0;
    };
    struct Found {
        std::vector<Match> matches;  // The slice
        std::size_t total = 0;
        std::array<std::size_t, kind_names.size()> by_kind{};  // Whatever kinds were asked for
    };

    NameList(const project::Project& project, const project::Platform& platform, Survey& survey,
             const BuiltFiles& built);

    // The query is a glob, or words that must all occur, in any case. Names whose last part starts with the
    // longest word come first.
    Found search(const std::string& query, unsigned kinds, Slice slice) const;

private:
    struct Entry {
        std::size_t start;
        std::size_t folded_start;
        unsigned kinds;
    };

    // Names end in NUL, and lie together so that one call can search them all.
    std::string names_;
    std::string folded_;
    std::vector<Entry> entries_;
};

class Catalogue {
public:
    // A copy of the project, which can be used while builds run.
    struct Outline {
        explicit Outline(const build::Workspace& workspace);

        const project::Project project;
        const project::Preferences preferences;
        const project::SourceTree sources;
    };
    struct Names {
        std::shared_ptr<const NameList> list;
        bool is_stale = false;  // A newer one is being made, which in a large project takes seconds
    };

    explicit Catalogue(Service& service) : service_(service) {}

    // These throw a UsageError if kiln.toml is bad.
    std::shared_ptr<const Outline> outline();
    // `generation` must differ whenever a build has ended since the last call.
    Names names(const std::string& platform, std::uint64_t generation);

private:
    struct Edition {
        std::shared_ptr<const Outline> outline;
        std::shared_ptr<const BuiltFiles> built;
        std::unique_ptr<Survey> survey;
        std::shared_ptr<const NameList> list;
        std::chrono::steady_clock::duration effort{};
    };
    struct Shelf {
        Edition edition;
        std::uint64_t generation = 0;
        std::future<Edition> next;
    };

    Service& service_;
    std::mutex outline_mutex_;
    std::shared_ptr<const Outline> outline_;
    std::mutex shelves_mutex_;
    std::map<std::string, Shelf> shelves_;
};

}  // namespace kiln::service::page
