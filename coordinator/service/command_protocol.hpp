// What both ends of the command door share.
#pragma once

#include "common/wire.hpp"
#include "coordinator/service/commands_generated.h"
#include "coordinator/service/service.hpp"

namespace kiln::service {

constexpr std::string_view command_socket = "commands";

// The program, the folders, and all else about this process that could affect a build or what it prints.
std::string describe_setting(const build::Layout::Folders& folders);

said::PreferencesT to_said(const project::Preferences& preferences);
project::Preferences from_said(const said::PreferencesT& preferences);
said::EventT to_said(const BuildEnd& end);
BuildEnd from_said(const said::EventT& event);

}  // namespace kiln::service
