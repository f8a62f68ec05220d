// What stops an action from outside: something that it wants is not built yet, has failed, or has changed.
#pragma once

#include "common/wire.hpp"

namespace kiln::vfs {

// Its message is the problem, if there is one to tell.
class Interruption : public Error {
public:
    Interruption(wire::Status status, const std::string& problem) : Error("{}", problem), status_(status) {}
    wire::Status status() const { return status_; }

private:
    wire::Status status_;
};

inline Interruption changed(const wire::AnswerT& file) {
    return {wire::Status::input_changed, fmt::format("'{}' changed while it was being read", file.name)};
}

inline void check_usable(const wire::AnswerT& answer) {
    using wire::Presence;
    if (answer.presence == Presence::present || answer.presence == Presence::absent) return;
    if (answer.presence == Presence::changed) throw changed(answer);
    throw Interruption(answer.presence == Presence::pending ? wire::Status::pending : wire::Status::failed,
                       answer.problem);
}

}  // namespace kiln::vfs
