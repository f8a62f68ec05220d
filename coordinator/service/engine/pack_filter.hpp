// Takes packs out of an asset's references. An engine that prefetched the next level's pack would have the
// whole game cooked.
#pragma once

#include "coordinator/service/service.hpp"

namespace kiln::service {

class PackFilter {
public:
    PackFilter(Service& service, std::string platform) : service_(service), platform_(std::move(platform)) {}

    // May wait for the service.
    void apply(std::vector<std::string>& references);

private:
    Service& service_;
    const std::string platform_;
    project::Platform rules_;
    std::chrono::steady_clock::time_point expires_;
};

}  // namespace kiln::service
