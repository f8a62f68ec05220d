// The system calls that take a path or list a folder, and what is done before each goes on.
#pragma once

#include "vfs/sandbox/listings.hpp"
#include "vfs/sandbox/overlay.hpp"
#include "vfs/sandbox/tracee.hpp"

namespace kiln::vfs {

// What the calls of one action share.
struct CallContext {
    ToolView& view;
    Overlay& overlay;
    bool has_namespaces;
    Listings listings;
    std::string missing_interpreter;  // Why an exec found "no such file", though the program exists
    std::string foreign_program;      // One that was refused, since its calls could not be watched
    bool has_left_traces = false;     // Such as a port or shared memory, which outlive the tool
};

std::vector<int> watched_calls(bool has_namespaces);

// Throws an Interruption if the action cannot go on.
void serve_call(Tracee& tracee, CallContext& context);

}  // namespace kiln::vfs
