// The C API's two ways to a service, which the packs-only library lacks.
#include "common/local_socket.hpp"
#include "common/name.hpp"
#include "vfs/runtime/api.hpp"
#include "vfs/runtime/protocol.hpp"
#include "vfs/runtime/service_source.hpp"

#include <filesystem>

namespace kiln::runtime {
namespace {

kiln_mount mount_service(Loader& loader, ServiceOptions options, const char* platform,
                         kiln_connection_callback callback, void* user) {
    options.platform = platform != nullptr ? platform : "";
    if (options.platform.size() > max_name_size) throw Error("the platform's name is too long");
    options.on_connection = [callback, user](const std::string& problem) {
        if (callback != nullptr) callback(user, problem.empty() ? nullptr : problem.c_str());
    };
    return loader.mount(open_service(std::move(options), loader.inbox()));
}

ServiceOptions local_service(const std::string& project_folder) {
    const std::string folder = std::filesystem::absolute(project_folder);
    if (!status_of(join_path(folder, "kiln.toml").c_str()))
        throw Error("{}: not a project's folder, since it has no kiln.toml", project_folder);
    return {.label = "the service of " + project_folder, .connect = [folder] {
                const int socket = connect_locally(folder, engine::socket_purpose);
                if (socket < 0 && errno == ECONNREFUSED) throw Error("`kiln serve` is not running");
                if (socket < 0) throw_system_error("its socket", "connect");
                return engine::local_link(File(socket, folder), engine::max_answer_size);
            }};
}

ServiceOptions remote_service(const std::string& text, const std::string& key_file) {
    const Address address = Address::parse(text);
    return {.label = "the service at " + text, .connect = [address, key = ClientKey::load(key_file)] {
                return engine::remote_link(address, key);
            }};
}

}  // namespace
}  // namespace kiln::runtime

using namespace kiln::runtime;

kiln_mount kiln_mount_service(kiln_runtime* runtime, const char* project_folder, const char* platform,
                              kiln_connection_callback callback, void* user) {
    return guarded(runtime, [&](Loader& loader) {
        return mount_service(loader, local_service(required(project_folder)), platform, callback, user);
    });
}

kiln_mount kiln_mount_remote_service(kiln_runtime* runtime, const char* address, const char* key_file,
                                     const char* platform, kiln_connection_callback callback, void* user) {
    return guarded(runtime, [&](Loader& loader) {
        return mount_service(loader, remote_service(required(address), required(key_file)), platform,
                             callback, user);
    });
}
