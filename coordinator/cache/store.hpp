// Somewhere to keep files by name. It is trusted with nothing: all that it returns is verified.
#pragma once

#include "coordinator/cache/format.hpp"

namespace kiln::cache {

// The store cannot be reached at all, so asking again would only lose more time.
class Outage : public Error {
public:
    using Error::Error;
};

// Used from many threads. A fault is an Error, whose message holds no credentials.
class Store {
public:
    virtual ~Store() = default;

    virtual std::optional<std::string> get(const ObjectName& name) = 0;
    virtual bool has(const ObjectName& name) = 0;
    // Readers see the old file or the whole new one.
    virtual void put(const ObjectName& name, std::string_view bytes) = 0;
    // The file is damaged. A store that cannot remove it leaves it to be replaced.
    virtual void discard(const ObjectName& /*name*/) {}
    // Makes the calls under way give up soon, if it can.
    virtual void cancel() {}
};

}  // namespace kiln::cache
