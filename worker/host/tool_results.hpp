// Sets out a tool's outputs before it runs, and takes what it left afterwards. Failures are Errors.
#pragma once

#include "vfs/sandbox/overlay.hpp"

namespace kiln::worker {

void prepare_outputs(const wire::JobT& job, vfs::Overlay& overlay, const vfs::Root& root);

// Sorted, and staged at `staging` plus a number. Links become what they lead to.
std::vector<wire::OutputT> take_outputs(const wire::JobT& job, vfs::Overlay& overlay, const vfs::Root& root,
                                        const std::string& staging, unsigned umask);

// Sorted.
std::vector<std::string> read_runtime_dependencies(vfs::Overlay& overlay);

// The first few names in the project that the tool changed, other than its outputs.
std::vector<std::string> discarded_writes(const wire::JobT& job, const vfs::Overlay& overlay);

}  // namespace kiln::worker
