/* Loads cooked assets by name: from packs, from a folder, or from `kiln serve`. <kiln/runtime.hpp> wraps it
 * for C++.
 *
 * Use a runtime and its assets from one thread at a time. Loading happens in the background, but an asset
 * changes, and a callback runs, only inside kiln_poll. A callback may call any function here. Text that a
 * function returns is valid until the next call on the same runtime.
 */
#ifndef KILN_RUNTIME_H
#define KILN_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct kiln_runtime kiln_runtime;
/* One claim on a name. All claims on a name share one load, and one copy of its bytes. */
typedef struct kiln_asset kiln_asset;
/* A source of assets. Zero is none. */
typedef uint32_t kiln_mount;

/* Null if memory has run out. */
kiln_runtime* kiln_runtime_create(void);
/* No callback runs afterwards. Assets and bytes stay readable, and must still be released. */
void kiln_runtime_destroy(kiln_runtime* runtime);
/* Why the last function that returned zero, false or null did so. */
const char* kiln_runtime_error(const kiln_runtime* runtime);

/* A name comes from the newest mount that has it. Assets that are already held follow that rule too. */

/* Maps the pack `folder`/`name`, and its bases from the same folder. */
kiln_mount kiln_mount_pack(kiln_runtime* runtime, const char* folder, const char* name);
/* A folder of cooked files, such as "out/pc". */
kiln_mount kiln_mount_folder(kiln_runtime* runtime, const char* folder);

/* `problem` is null when the service has been reached, and otherwise says why it is out of reach. */
typedef void (*kiln_connection_callback)(void* user, const char* problem);

/* These two are not in the packs-only library. A service has every name, and need not be running yet.
 * `platform` is null for the project's first, and `callback` may be null. */
kiln_mount kiln_mount_service(kiln_runtime* runtime, const char* project_folder, const char* platform,
                              kiln_connection_callback callback, void* user);
/* `address` is HOST:PORT, and `key_file` a client key from `kiln keygen`. */
kiln_mount kiln_mount_remote_service(kiln_runtime* runtime, const char* address, const char* key_file,
                                     const char* platform, kiln_connection_callback callback, void* user);

/* An asset that no other mount has keeps its bytes. */
bool kiln_unmount(kiln_runtime* runtime, kiln_mount mount);

/* Gives "{placeholder}" a value in later names, over any that a pack gives it. Null takes that back. */
bool kiln_bind(kiln_runtime* runtime, const char* placeholder, const char* value);
/* Whether all that an asset refers to is loaded and kept with it. At first it is. */
bool kiln_set_prefetch(kiln_runtime* runtime, bool prefetches);

typedef enum kiln_event {
    KILN_LOADED = 0,   /* It has bytes for the first time */
    KILN_RELOADED = 1, /* It has other bytes */
    KILN_FAILED = 2,   /* It has a new problem, and keeps any bytes that it had */
    KILN_RECOVERED = 3 /* The problem is gone, and the bytes are the same as before */
} kiln_event;

typedef void (*kiln_asset_callback)(void* user, kiln_asset* asset, kiln_event event);

/* Never waits for the asset. `callback` may be null. A bad or unknown name ends in KILN_FAILED. */
kiln_asset* kiln_load(kiln_runtime* runtime, const char* name, kiln_asset_callback callback, void* user);
/* Its callback never runs again. Null is ignored. */
void kiln_asset_release(kiln_asset* asset);

/* Takes in what has arrived, runs callbacks, and frees what is no longer wanted. If nothing has arrived it
 * first waits for up to `timeout_ms`. */
bool kiln_poll(kiln_runtime* runtime, uint32_t timeout_ms);
/* Zero once every load and prefetch has ended, and has been reported. */
size_t kiln_pending(const kiln_runtime* runtime);

/* With its placeholders bound. */
const char* kiln_asset_name(const kiln_asset* asset);
/* Null if it has none. */
const char* kiln_asset_problem(const kiln_asset* asset);

/* One version of an asset. It stays valid until it is released, whatever is reloaded, unmounted or
 * destroyed. */
typedef struct kiln_bytes {
    const void* data; /* Null if the asset has no bytes. Aligned to 16, or in place as its pack is */
    size_t size;
    void* owner;
} kiln_bytes;

kiln_bytes kiln_asset_bytes(const kiln_asset* asset);
/* From any thread. */
void kiln_bytes_release(kiln_bytes bytes);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
