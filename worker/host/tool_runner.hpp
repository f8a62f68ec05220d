// Runs tools, one at a time, in a sandbox that it keeps from one to the next.
#pragma once

#include "vfs/sandbox/calls.hpp"
#include "vfs/sandbox/tracer.hpp"
#include "worker/host/parent.hpp"
#include "worker/host/tool_console.hpp"

namespace kiln::worker {

class ToolRunner {
public:
    // `no_sandbox` is why this process is not in namespaces of its own, if it is not.
    ToolRunner(Parent& parent, std::string scratch, std::optional<std::string> no_sandbox);

    // Whatever goes wrong with the action is in the result. After an Error, this object is spent.
    ActionResult run(wire::RunT request);

private:
    void watch(vfs::Overlay& overlay, wire::ReportT& report);
    vfs::Confinement confinement_for(const wire::ToolT& tool);
    vfs::Root& root();

    Parent& parent_;
    const std::string scratch_;
    const std::optional<std::string> no_sandbox_;
    const bool has_namespaces_ = !no_sandbox_;
    const unsigned users_umask_;

    wire::JobT job_;
    vfs::ToolView view_{parent_};
    std::unique_ptr<vfs::Root> root_;
    std::map<bool, vfs::Filter> filters_;  // By whether they allow the network
    File network_;
    ToolConsole console_;
    vfs::Tracer tracer_;
};

}  // namespace kiln::worker
