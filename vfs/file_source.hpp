// Where an action's files come from. This is all that differs between a local and a remote action.
#pragma once

#include "common/wire.hpp"

#include <vector>

namespace kiln::vfs {

class FileSource {
public:
    virtual ~FileSource() = default;

    // One answer a query, in order.
    virtual std::vector<wire::AnswerT> ask(std::vector<wire::QueryT> queries) = 0;

    // Brings a file whose answer has no path to this machine, and fills in the path; or else changes
    // the answer's presence.
    virtual void fetch(wire::AnswerT& file) = 0;
};

}  // namespace kiln::vfs
