#include "worker/daemon/jail.hpp"

#include "common/name.hpp"
#include "vfs/tool_paths.hpp"
#include "worker/daemon/warden.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

namespace kiln::worker {
namespace {

namespace fs = std::filesystem;

// The other end is in warden.cpp.
class JailedChild final : public Child {
public:
    explicit JailedChild(File line) : pipe_(std::move(line)) {}
    ~JailedChild() override {
        pipe_.send(wire::message(wire::AbandonT()));
        // The line closes once the process has gone.
        char byte = 0;
        while (TEMP_FAILURE_RETRY(read(pipe_.descriptor(), &byte, 1)) > 0) {
        }
    }

    void start(const Command& command) const {
        wire::ToolT request;
        request.arguments = command.arguments;
        pipe_.send(wire::message(std::move(request)));
    }

    int wait() override {
        std::optional<wire::Message> ending = pipe_.receive();
        return ending ? wire::expect<wire::FinishedT>(std::move(*ending)).exit_status
                      : W_EXITCODE(0, SIGKILL);
    }

private:
    Pipe pipe_;
};

}  // namespace

Jail::Jail(std::string folder) : Jail(std::move(folder), Pipe::make_ends()) {}

Jail::Jail(std::string folder, std::pair<File, File> ends)
    : folder_(std::move(folder)), pipe_(std::move(ends.first)) {
    try {
        furnish();
        const File console = File::in_memory("warden console");
        warden_.emplace(Command{{"/proc/self/exe", std::string(warden_option), folder_}}, console,
                        &ends.second);
        ends.second.close();
        std::optional<wire::Message> greeting = pipe_.receive();
        if (!greeting) throw Error("actions cannot be confined: {}", console.read_all());
        confined_ = wire::expect<wire::ConfinedT>(std::move(*greeting));
    } catch (...) {
        std::error_code ignored;
        fs::remove_all(folder_, ignored);
        throw;
    }
}

Jail::~Jail() {
    close();
    if (warden_) warden_->wait();
    run_program("kiln-worker", [this] { return remove_tree(folder_), 0; });
}

std::string Jail::outside(std::string_view path) const {
    return join_path(folder_, path);
}

std::string Jail::inside(std::string_view path) const {
    // Otherwise the jail's user may not be allowed to pass through the folders above.
    return fmt::format("{}{}", confined_.has_own_root ? "/" : "./", path);
}

std::unique_ptr<Child> Jail::launch(const Command& command, const File& console, const File& channel) const {
    auto [near, far] = Pipe::make_ends();
    pipe_.send_files({far.descriptor(), console.descriptor(), channel.descriptor()});
    far.close();
    auto child = std::make_unique<JailedChild>(std::move(near));
    child->start(command);
    return child;
}

std::optional<File> Jail::take(std::string_view inside_path) const {
    const std::string name = join_path("work", leaf_of(inside_path));
    const std::string path = outside(name);
    File file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), path);
    if (!file || inside_path != inside(name) || file.status().type != FileStatus::Type::file)
        return std::nullopt;
    unlink(path.c_str());
    return file;
}

void Jail::remove_work(std::string_view prefix) const {
    for (const fs::path& path : fs::directory_iterator(outside("work"))) {
        if (path.filename().native().starts_with(prefix)) unlink(path.c_str());
    }
}

// Whatever the umask, since the jail's user may be another.
void Jail::furnish() const {
    for (const char* part : {"", "dev", "etc", "files", "proc", "programs", "work"}) {
        make_folders(outside(part));
        fs::permissions(outside(part), fs::perms(part == std::string_view("work") ? 0777 : 0755));
    }
    fs::create_directory_symlink("work", outside("tmp"));
    for (const char* device : vfs::harmless_devices) File::create(folder_ + device);
    // For tools that may use the network.
    for (const char* path : {"/etc/hosts", "/etc/resolv.conf"}) {
        if (!status_of(path)) continue;
        File::create(folder_ + path).write(File::open(path).read_all());
        fs::permissions(folder_ + path, fs::perms(0644));
    }
}

}  // namespace kiln::worker
