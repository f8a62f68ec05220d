// Runs one action's callbacks. The same code serves in the coordinator and in a host on any machine.
#pragma once

#include "vfs/file_source.hpp"
#include "vfs/output_files.hpp"
#include "worker/idle_slots.hpp"
#include "worker/plugin.hpp"

#include <string>
#include <vector>

namespace kiln::worker {

struct ActionResult {
    wire::ReportT report;
    std::vector<wire::OutputT> outputs;  // Only on success; the receiver owns the staged files

    static ActionResult failure(std::string message);
};

// Outputs are created at `staging` plus a number. Whatever goes wrong is in the result.
ActionResult run_action(const Plugin& plugin, const wire::JobT& job, vfs::FileSource& files,
                        SlotLender& lender, std::vector<wire::AnswerT> known, const vfs::Staging& staging);

}  // namespace kiln::worker
