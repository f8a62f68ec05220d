// The processors that a project's rules use, known from the state without loading their plugins.
#pragma once

#include "coordinator/build/nodes.hpp"
#include "coordinator/execute/executor.hpp"

namespace kiln::build {

class Pass;

struct Processor {
    wire::ProcessorT description;
    Digest binary;  // Of the plugin and the libraries it loads; zero if it is keyed by version alone
    const execute::Program* program = nullptr;
    std::string plugin_path;
    std::string local_because;  // Empty if it can be shipped
};

// Their paths, by the name of the processor in each.
std::map<std::string, std::string> built_in_plugins();

class Processors {
public:
    // Brings the plugins' nodes up to date, and checks every rule against them. Throws a UsageError.
    void load(Pass& pass);

    const Processor& find(const std::string& name) const { return by_name_.at(name); }
    // Null if no rule has a command.
    const execute::Program* host_of_tools() const { return host_of_tools_; }
    // Changes whenever any of them does.
    Digest digest() const;

private:
    void add_plugins(Pass& pass, const std::vector<project::Placed>& plugins);

    void add_host_of_tools(Pass& pass);

    const execute::Program* host_of_tools_ = nullptr;
    std::map<std::string, Processor> by_name_;
};

}  // namespace kiln::build
