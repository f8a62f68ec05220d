#include "coordinator/service/engine/pack_filter.hpp"

#include "coordinator/build/workspace.hpp"
#include "coordinator/project/references.hpp"

#include <algorithm>

namespace kiln::service {
namespace {

// Whether the reference, such as "two.{lang}.pak", names a pack when it is bound as this rule would bind it.
bool leads_to_pack(const project::Platform& platform, const project::Rule& rule,
                   const std::string& reference) {
    if (!rule.closure || !rule.closure->is_pack) return false;
    project::Derivation sample{.rule = &rule};
    for (const project::Placeholder& placeholder : rule.placeholders) {
        const auto& values = placeholder.values;
        sample.bindings.push_back(values && !values->empty() ? values->front() : placeholder.name);
    }
    try {
        std::set<std::string> used;
        return std::ranges::any_of(project::bind_reference(platform, sample, reference, used),
                                   [&](const std::string& name) { return may_be_pack(platform, name); });
    } catch (const Error&) {
        return false;  // It has a placeholder that this rule lacks
    }
}

}  // namespace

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
            return references.clear();
        }
        expires_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    }
    std::erase_if(references, [this](const std::string& name) {
        return std::ranges::any_of(rules_.rules,
                                   [&](const auto& rule) { return leads_to_pack(rules_, rule, name); });
    });
}

}  // namespace kiln::service
