// What a process that watches a project lends to its passes, so that their cost follows the change.
#pragma once

#include "common/digest.hpp"
#include "coordinator/graph/node_array.hpp"

#include <map>

namespace kiln::build {

class Pass;

// What is known of a node without examining it.
enum class Standing : std::uint8_t {
    unknown,
    current,  // It and all that it depends on are as recorded
    whole,    // So is all that it reaches at run time
};

// Thrown by a build whose pass was set aside. Another call takes it up.
struct SetAside {};

class Residence {
public:
    // A build that succeeded. While the graph keeps its shape, the same request reaches the same actions.
    struct Success {
        std::uint64_t shape = 0;
        std::size_t actions = 0;
    };

    explicit Residence(const std::atomic<bool>& is_set_aside) : is_set_aside_(is_set_aside) {}
    virtual ~Residence() = default;

    virtual void began(const Pass& pass) = 0;
    virtual void ended(const Pass& pass) = 0;

    // Once this is true, a pass fails all that it has not finished, silently.
    bool is_set_aside() const { return is_set_aside_; }

    graph::NodeArray<Standing> standings;  // They change only between passes
    std::map<Digest, Success> successes;   // By request

private:
    const std::atomic<bool>& is_set_aside_;
};

}  // namespace kiln::build
