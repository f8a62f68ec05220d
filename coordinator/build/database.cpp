#include "coordinator/build/database.hpp"

#include "common/name.hpp"
#include "coordinator/build/dependencies.hpp"
#include "coordinator/build/history.hpp"

#include <sqlite3.h>

#include <algorithm>

namespace kiln::build {
namespace {

// "KILN", at SQLite's place for the program that a file belongs to.
constexpr std::string_view application_id = "KILN";
constexpr std::size_t application_id_offset = 68;

constexpr const char* tables = R"(
PRAGMA application_id = 0x4B494C4E;
PRAGMA user_version = 1;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
BEGIN;
CREATE TABLE actions (platform TEXT, name TEXT, maker TEXT, seconds REAL, finished TEXT, worker TEXT,
                      reused_from TEXT, warnings INTEGER);
CREATE TABLE assets (platform TEXT, name TEXT, extension TEXT, size INTEGER, sha256 TEXT, action TEXT,
                     intermediate INTEGER);
CREATE TABLE refs (platform TEXT, action TEXT, name TEXT, role TEXT, type TEXT);
CREATE TABLE failures (platform TEXT, action TEXT, finished TEXT, message TEXT);
)";

constexpr const char* indexes = R"(
CREATE INDEX actions_by_name ON actions (name);
CREATE INDEX assets_by_name ON assets (name);
CREATE INDEX refs_by_action ON refs (action);
CREATE INDEX refs_by_name ON refs (name);
COMMIT;
)";

class Database {
public:
    Database(const std::string& path, std::string label) : label_(std::move(label)) {
        sqlite3* opened = nullptr;
        const int status =
            sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
        connection_.reset(opened);
        check(status);
    }

    void execute(const char* text) {
        check(sqlite3_exec(connection_.get(), text, nullptr, nullptr, nullptr));
    }

    // Statements are told apart by their addresses. An empty text is NULL.
    template <class... Values>
    void run(const char* text, const Values&... values) {
        Statement& statement = statements_[text];
        if (!statement) {
            sqlite3_stmt* prepared = nullptr;
            check(sqlite3_prepare_v2(connection_.get(), text, -1, &prepared, nullptr));
            statement.reset(prepared);
        }
        int position = 0;
        (check(bind(statement.get(), ++position, values)), ...);
        sqlite3_step(statement.get());
        check(sqlite3_reset(statement.get()));
    }

private:
    struct Close {
        void operator()(sqlite3* connection) const { sqlite3_close(connection); }
        void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
    };
    using Statement = std::unique_ptr<sqlite3_stmt, Close>;

    static int bind(sqlite3_stmt* statement, int position, std::string_view text) {
        return sqlite3_bind_text(statement, position, text.empty() ? nullptr : text.data(),
                                 static_cast<int>(text.size()), nullptr);
    }
    static int bind(sqlite3_stmt* statement, int position, std::integral auto number) {
        return sqlite3_bind_int64(statement, position, static_cast<sqlite3_int64>(number));
    }

    void check(int status) const {
        if (status != SQLITE_OK) throw Error("{}: {}", label_, sqlite3_errmsg(connection_.get()));
    }

    std::string label_;
    std::unique_ptr<sqlite3, Close> connection_;
    std::map<const char*, Statement> statements_;
};

std::size_t add_action(Database& database, const Nodes& nodes, const project::Platform& platform,
                       NodeId node) {
    const stored::Action& run = *nodes.action(node);
    const std::string_view name = nodes.text(node);
    database.run("INSERT INTO actions VALUES (?, ?, ?, ? / 1e6, datetime(?, 'unixepoch'), ?, ?, ?)",
                 platform.name, name, view_of(run.maker()), run.microseconds(), run.finished_at(),
                 view_of(run.worker()), view_of(run.reused_from()),
                 std::ranges::count(log_of(run), wire::Level::warning, &wire::LogLineT::level));
    const std::vector<wire::OutputT> files = nodes.output_files(node);
    for (const wire::OutputT& file : files) {
        database.run("INSERT INTO assets VALUES (?, ?, ?, ?, ?, ?, ?)", platform.name, file.name,
                     extension_of(file.name), file.size, file.digest.hex(), name,
                     nodes.has(node, flag::intermediate));
    }
    for_each_dependency(nodes, platform, node, [&](NodeId used, std::string_view role) {
        if (role != "tool")
            database.run("INSERT INTO refs VALUES (?, ?, ?, ?, ?)", platform.name, name, nodes.label(used),
                         role, type_of(nodes, used));
    });
    return files.size();
}

void add_failure(Database& database, const Nodes& nodes, NodeId node) {
    const stored::Action& run = *nodes.value(node)->action();
    for (const wire::LogLineT& line : log_of(run)) {
        if (line.level != wire::Level::error) continue;
        database.run("INSERT INTO failures VALUES (?, ?, datetime(?, 'unixepoch'), ?)", nodes.platform(node),
                     nodes.text(node), run.finished_at(), format_log_line(line, false));
    }
}

void check_replaceable(const std::string& path) {
    const std::optional<FileStatus> status = status_of(path.c_str());
    if (!status || (status->type == FileStatus::Type::file && status->size == 0)) return;
    std::string id(application_id.size(), '\0');
    if (status->type == FileStatus::Type::file) File::open(path).read_at(application_id_offset, id);
    if (id != application_id)
        throw Error("{}: exists, and is not an export of `kiln db`; remove it or choose another name", path);
}

}  // namespace

std::size_t export_database(const Workspace& workspace,
                            const std::vector<const project::Platform*>& platforms, const std::string& path) {
    check_replaceable(path);
    const Nodes& nodes = workspace.nodes;
    std::size_t assets = 0;
    replace_file(path, [&](const File& file) {
        Database database(file.path(), path);
        database.execute(tables);
        const std::uint32_t count = workspace.store.size();
        for (std::uint32_t number = 0; number < count; ++number) {
            const NodeId node{number};
            const auto platform =
                std::ranges::find(platforms, nodes.platform(node), &project::Platform::name);
            if (platform == platforms.end()) continue;
            if (nodes.has(node, flag::action)) assets += add_action(database, nodes, **platform, node);
            if (nodes.kind(node) == Kind::failure && nodes.value(node) != nullptr)
                add_failure(database, nodes, node);
        }
        database.execute(indexes);
    });
    return assets;
}

}  // namespace kiln::build
