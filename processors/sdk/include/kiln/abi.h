/* The C boundary between Kiln and a plugin. C++ plugins use <kiln/processor.hpp>, which wraps it.
 *
 * A plugin exports kiln_plugin_v1. These structures never change within a version, except that
 * kiln_api may gain functions at its end. No memory changes owner across the boundary, and no
 * exception may cross it.
 */
#ifndef KILN_ABI_H
#define KILN_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Bytes that need not end in NUL. */
typedef struct kiln_text {
    const char* data;
    size_t size;
} kiln_text;

/* Zero is failure, so a result is a failure until it says otherwise. */
typedef enum kiln_status {
    KILN_STOP = 0, /* From Kiln: it knows the reason, so return at once. From a callback: failed. */
    KILN_OK = 1,
    KILN_ABSENT = 2
} kiln_status;

typedef enum kiln_level { KILN_NOTE = 0, KILN_WARNING = 1, KILN_ERROR = 2 } kiln_level;

typedef enum kiln_type {
    KILN_BOOLEAN = 0,
    KILN_INTEGER = 1,
    KILN_REAL = 2,
    KILN_TEXT = 3,
    KILN_TEXT_LIST = 4
} kiln_type;

typedef struct kiln_value {
    int64_t integer; /* KILN_BOOLEAN and KILN_INTEGER */
    double real;
    const kiln_text* texts; /* One for KILN_TEXT */
    size_t text_count;
} kiln_value;

typedef struct kiln_setting {
    kiln_text name;
    kiln_text help;
    kiln_type type;
    kiln_value default_value;
    const kiln_text* choices; /* If there are any, texts must be among them */
    size_t choice_count;
    double minimum; /* Inclusive bounds of a number */
    double maximum;
} kiln_setting;

typedef struct kiln_file_info {
    uint64_t size;
    int executable;
} kiln_file_info;

/* A file in a closure. */
typedef struct kiln_member {
    kiln_text name;
    kiln_text source; /* The name to read: its own, or that of the placeholder that stands in for it */
    uint64_t size;
    uint8_t sha256[32];
    const kiln_text* references; /* Its runtime dependencies, with placeholders such as {lang} bound */
    size_t reference_count;
} kiln_member;

/* All that an action's roots reach over runtime dependencies. Each list is sorted. */
typedef struct kiln_closure {
    const kiln_member* members;
    size_t member_count;
    const kiln_text* roots;
    size_t root_count;
    const kiln_text* bases; /* The packs whose members were left out */
    size_t base_count;
    const kiln_text* other_packs; /* The packs that members refer to */
    size_t other_pack_count;
    const kiln_text* bindings; /* "lang=fr" for each placeholder that a reference used */
    size_t binding_count;
} kiln_closure;

typedef struct kiln_context kiln_context;
typedef void (*kiln_task)(void* user, size_t index);
typedef void (*kiln_name_sink)(void* user, kiln_text name);

/* What a callback may ask of Kiln, from one thread at a time. */
typedef struct kiln_api {
    size_t size; /* sizeof(kiln_api) as Kiln was compiled */

    /* Any callback. An error fails the action. The line is 0 when there is none. */
    void (*log)(kiln_context*, kiln_level, kiln_text file, uint32_t line, kiln_text message);

    /* The two dependency callbacks. */
    kiln_status (*depend)(kiln_context*, kiln_text name);

    /* The dynamic-dependency and build callbacks. A read must lie within the file. */
    kiln_status (*stat)(kiln_context*, kiln_text name, kiln_file_info* info);
    kiln_status (*read)(kiln_context*, kiln_text name, uint64_t offset, void* bytes, size_t size);
    kiln_status (*list)(kiln_context*, kiln_text folder, kiln_name_sink sink, void* user);
    kiln_status (*glob)(kiln_context*, kiln_text pattern, kiln_name_sink sink, void* user);

    /* The build callback. A write appends; the first creates the output. */
    kiln_status (*write)(kiln_context*, kiln_text output, const void* bytes, size_t size);
    kiln_status (*make_executable)(kiln_context*, kiln_text output);
    kiln_status (*runtime_dependency)(kiln_context*, kiln_text name);

    /* Any callback. Empty if the rule has no closure. */
    const kiln_closure* (*closure)(kiln_context*);

    /* Any callback. Calls `task` once for each index below `count`, on this thread and on cores that are
     * idle, and returns when all are done. A task may not call Kiln. */
    void (*spread)(kiln_context*, size_t count, kiln_task task, void* user);
} kiln_api;

/* One action. Valid until the callback returns. */
struct kiln_context {
    const kiln_api* api;
    void* host;
    kiln_text input; /* Empty if the rule has none */
    const kiln_text* outputs;
    size_t output_count;
    const kiln_text* needs;
    size_t need_count;
    const kiln_value* settings; /* In the order declared */
};

typedef kiln_status (*kiln_callback)(kiln_context*);

typedef struct kiln_processor {
    kiln_text name;
    uint32_t version;
    int isolate; /* Always run in a process of its own, one action at a time */
    const kiln_setting* settings;
    size_t setting_count;
    kiln_callback static_dependencies;  /* May be null */
    kiln_callback dynamic_dependencies; /* May be null */
    kiln_callback build;
} kiln_processor;

typedef struct kiln_plugin {
    const kiln_processor* processors;
    size_t processor_count;
} kiln_plugin;

/* The result must stay valid while the plugin is loaded. */
__attribute__((visibility("default"))) const kiln_plugin* kiln_plugin_v1(void);

#ifdef __cplusplus
}
#endif

#endif
