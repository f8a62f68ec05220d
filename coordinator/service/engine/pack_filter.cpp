#include "coordinator/service/engine/pack_filter.hpp"

#include "coordinator/build/workspace.hpp"
#include "coordinator/project/resolver.hpp"

namespace kiln::service {

void PackFilter::apply(std::vector<std::string>& references) {
    // A visit sets the running build aside, so one serves for a while. Old rules can affect only what is
    // prefetched.
    if (!references.empty() && std::chrono::steady_clock::now() >= expires_) {
        try {
            service_.visit([this](const build::Workspace& workspace) {
                rules_ = workspace.choose_platform(platform_.empty() ? std::vector<std::string>()
                                                                     : std::vector{platform_});
            });
        } catch (const Error&) {
            // The project file has just been broken, which the engine will hear from its assets.
            references.clear();
        }
        expires_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    }
    std::erase_if(references, [this](const std::string& name) { return project::may_be_pack(rules_, name); });
}

}  // namespace kiln::service
