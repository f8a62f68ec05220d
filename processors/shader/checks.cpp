#include "processors/shader/checks.hpp"

#include <fmt/core.h>
#include <glslang/SPIRV/spirv.hpp>
#include <spirv-tools/libspirv.hpp>

#include <map>

namespace kiln::processors::shader {
namespace {

// The sorts of resource that cannot share a descriptor. A texture and a sampler can.
enum class Sort { constants, buffer, sampled, written_image };

struct Resource {
    std::uint32_t set = 0;
    std::optional<std::uint32_t> binding;
    Sort sort = Sort::sampled;
};

// By id. A type's sort passes to the arrays, pointers and variables made of it, which all come later.
std::map<std::uint32_t, Resource> resources_of(std::span<const std::uint32_t> module) {
    constexpr std::size_t header_words = 5;
    std::map<std::uint32_t, Resource> ids;
    for (std::span rest = module.subspan(header_words); !rest.empty();) {
        const std::span words = rest.first(rest[0] >> spv::WordCountShift);
        rest = rest.subspan(words.size());
        switch (words[0] & spv::OpCodeMask) {
            case spv::OpDecorate:
                if (words[2] == spv::DecorationDescriptorSet) ids[words[1]].set = words[3];
                if (words[2] == spv::DecorationBinding) ids[words[1]].binding = words[3];
                if (words[2] == spv::DecorationBlock) ids[words[1]].sort = Sort::constants;
                if (words[2] == spv::DecorationBufferBlock) ids[words[1]].sort = Sort::buffer;
                break;
            case spv::OpTypeImage:
                ids[words[1]].sort = words[7] == 2 ? Sort::written_image : Sort::sampled;
                break;
            case spv::OpTypeArray:
            case spv::OpTypeRuntimeArray: ids[words[1]].sort = ids[words[2]].sort; break;
            case spv::OpTypePointer:
                ids[words[1]].sort =
                    words[2] == spv::StorageClassStorageBuffer ? Sort::buffer : ids[words[3]].sort;
                break;
            case spv::OpVariable: ids[words[2]].sort = ids[words[1]].sort; break;
            case spv::OpFunction: return ids;
            default: break;
        }
    }
    return ids;
}

}  // namespace

void validate(const sdk::Context& context, std::span<const std::uint32_t> module,
              spv_target_env environment) {
    std::string complaint;
    spvtools::SpirvTools tools(environment);
    tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                                 const char* message) { complaint = message; });
    spvtools::ValidatorOptions options;
    // Whether a device allows it is the game's affair, and a shader gets it only by asking.
    options.SetScalarBlockLayout(true);
    options.SetWorkgroupScalarBlockLayout(true);
    if (!tools.Validate(module.data(), module.size(), options))
        context.fail("the result is not valid SPIR-V for this target: " + complaint);
}

void check_bindings(const sdk::Context& context, std::span<const std::uint32_t> module) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, Sort> taken;
    for (const auto& [id, resource] : resources_of(module)) {
        if (!resource.binding) continue;
        if (taken.try_emplace({resource.set, *resource.binding}, resource.sort).first->second ==
            resource.sort)
            continue;
        context.fail(
            fmt::format("different sorts of resource share binding {} of set {}: give them other "
                        "registers, or set `t_shift`, `s_shift` and `u_shift` to keep them apart",
                        *resource.binding, resource.set));
    }
}

}  // namespace kiln::processors::shader
