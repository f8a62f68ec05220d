// Runs clean-up when a scope ends, however it ends.
#pragma once

#include <utility>

namespace kiln {

template <class CleanUp>
class ScopeExit {
public:
    // `clean_up` must not throw.
    explicit ScopeExit(CleanUp clean_up) : clean_up_(std::move(clean_up)) {}
    ScopeExit(const ScopeExit&) = delete;
    ScopeExit& operator=(const ScopeExit&) = delete;
    ~ScopeExit() { clean_up_(); }

private:
    CleanUp clean_up_;
};

}  // namespace kiln
