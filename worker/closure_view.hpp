// A job's closure in the form of the C boundary.
#pragma once

#include "common/wire.hpp"

#include <kiln/abi.h>

#include <forward_list>

namespace kiln::worker {

// Holds lists of texts that point into strings, which must outlive it.
class TextLists {
public:
    const kiln_text* keep(const std::vector<std::string>& strings);

private:
    std::forward_list<std::vector<kiln_text>> lists_;
};

class ClosureView {
public:
    explicit ClosureView(const wire::JobT& job);
    ClosureView(const ClosureView&) = delete;
    ClosureView& operator=(const ClosureView&) = delete;

    const kiln_closure* get() const { return &closure_; }

private:
    TextLists texts_;
    std::vector<kiln_member> members_;
    kiln_closure closure_{};
};

}  // namespace kiln::worker
