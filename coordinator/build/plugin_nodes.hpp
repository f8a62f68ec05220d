// The nodes for plugins and the files they load. They let a no-op know a plugin without loading it.
#pragma once

#include "coordinator/build/pass.hpp"

namespace kiln::build {

// Holds the host program and the built-in plugins.
std::string support_folder();
std::string host_path();

// Of what decides where the dynamic loader finds libraries.
Stamp library_search_stamp(const project::Project& project);

void compute_program_file(Pass& pass, graph::Evaluation& evaluation);
void compute_plugin(Pass& pass, graph::Evaluation& evaluation);

}  // namespace kiln::build
