// Has a running `kiln serve` carry out a command. Where there is none, or it could not give the same result
// as this process would, or it goes away, these say so, and the command is to go on alone.
#pragma once

#include "coordinator/service/service.hpp"

namespace kiln::service {

// Returns true once the order's witness has been told of the end; for an order that repeats, never.
// `wants_starts` is whether the witness cares which actions are running.
bool order_from_service(const build::Locations& locations, const BuildOrder& order, bool wants_starts,
                        File* output = nullptr);

// All the platforms' explanations as one. Throws what explaining does.
std::optional<build::Explanation> explanation_from_service(const build::Locations& locations,
                                                           const std::string& name,
                                                           const std::vector<std::string>& platforms);

}  // namespace kiln::service
