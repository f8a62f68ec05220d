// The C API, but for services.
#include "vfs/runtime/api.hpp"

#include "vfs/runtime/file_sources.hpp"

using kiln::runtime::guarded;
using kiln::runtime::Loader;
using kiln::runtime::required;
using Owner = std::shared_ptr<const void>;

struct kiln_asset {  // NOLINT(readability-identifier-naming)
    std::shared_ptr<Loader> loader;
    kiln::runtime::Handle handle;
};

kiln_runtime* kiln_runtime_create(void) {
    try {
        return new kiln_runtime;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

void kiln_runtime_destroy(kiln_runtime* runtime) {
    if (runtime != nullptr) runtime->loader->close();
    delete runtime;
}

const char* kiln_runtime_error(const kiln_runtime* runtime) {
    return runtime->error.c_str();
}

kiln_mount kiln_mount_pack(kiln_runtime* runtime, const char* folder, const char* name) {
    return guarded(runtime, [&](Loader& loader) {
        return loader.mount(
            open_pack(required(folder), loader.bound(required(name)), loader.inbox(), loader.pool()));
    });
}

kiln_mount kiln_mount_folder(kiln_runtime* runtime, const char* folder) {
    return guarded(runtime, [&](Loader& loader) {
        return loader.mount(open_folder(required(folder), loader.inbox(), loader.pool()));
    });
}

bool kiln_unmount(kiln_runtime* runtime, kiln_mount mount) {
    return guarded(runtime, [&](Loader& loader) {
        loader.unmount(mount);
        return true;
    });
}

bool kiln_bind(kiln_runtime* runtime, const char* placeholder, const char* value) {
    return guarded(runtime, [&](Loader& loader) {
        loader.bind(required(placeholder), value);
        return true;
    });
}

bool kiln_set_prefetch(kiln_runtime* runtime, bool prefetches) {
    return guarded(runtime, [&](Loader& loader) {
        loader.set_prefetch(prefetches);
        return true;
    });
}

kiln_asset* kiln_load(kiln_runtime* runtime, const char* name, kiln_asset_callback callback, void* user) {
    return guarded(runtime, [&](Loader& loader) {
        auto asset = std::make_unique<kiln_asset>();
        asset->loader = runtime->loader;
        asset->handle.tell = [callback, user, self = asset.get()](kiln_event event) {
            if (callback != nullptr) callback(user, self, event);
        };
        loader.load(required(name), asset->handle);
        return asset.release();
    });
}

void kiln_asset_release(kiln_asset* asset) {
    if (asset != nullptr) asset->loader->release(asset->handle);
    delete asset;
}

bool kiln_poll(kiln_runtime* runtime, uint32_t timeout_ms) {
    return guarded(runtime, [&](Loader& loader) {
        loader.poll(std::chrono::milliseconds(timeout_ms));
        return true;
    });
}

size_t kiln_pending(const kiln_runtime* runtime) {
    return runtime->loader->pending();
}

const char* kiln_asset_name(const kiln_asset* asset) {
    return asset->handle.entry->name.c_str();
}

const char* kiln_asset_problem(const kiln_asset* asset) {
    const std::string& problem = asset->handle.entry->problem;
    return problem.empty() ? nullptr : problem.c_str();
}

kiln_bytes kiln_asset_bytes(const kiln_asset* asset) {
    const kiln::runtime::Blob& blob = asset->handle.entry->blob;
    Owner* owner = blob ? new (std::nothrow) Owner(blob.owner) : nullptr;
    return owner != nullptr ? kiln_bytes{blob.bytes.data(), blob.bytes.size(), owner} : kiln_bytes{};
}

void kiln_bytes_release(kiln_bytes bytes) {
    delete static_cast<Owner*>(bytes.owner);
}
