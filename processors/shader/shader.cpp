// The `shader` processor: GLSL or HLSL to SPIR-V. See docs/processors/shader.md.
#include "processors/shader/checks.hpp"
#include "processors/shader/includer.hpp"
#include "processors/shader/messages.hpp"
#include "processors/shader/naming.hpp"

#include <fmt/core.h>
#include <kiln/extension.hpp>
#include <kiln/processor.hpp>

namespace kiln::processors::shader {
namespace {

struct Target {
    shaderc_target_env api;
    shaderc_env_version version;
    spv_target_env environment;
};

Target target_named(std::string_view name) {
    if (name == "opengl4.5")
        return {shaderc_target_env_opengl, shaderc_env_version_opengl_4_5, SPV_ENV_OPENGL_4_5};
    if (name == "vulkan1.0")
        return {shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_0, SPV_ENV_VULKAN_1_0};
    if (name == "vulkan1.1")
        return {shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_1, SPV_ENV_VULKAN_1_1};
    if (name == "vulkan1.2")
        return {shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_2, SPV_ENV_VULKAN_1_2};
    return {shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_3, SPV_ENV_VULKAN_1_3};
}

// glslang keeps its tables of built-in symbols, which cost far more than a shader, while a compiler lives.
const shaderc::Compiler& compiler() {
    static const shaderc::Compiler shared;
    return shared;
}

struct Shader {
    static constexpr std::string_view name = "shader";
    static constexpr unsigned version = 1;
    // glslang recurses as deep as its input nests.
    static constexpr bool isolate = true;

    std::string target = "vulkan1.1";
    std::string optimise = "speed";
    bool debug = false;
    std::vector<std::string> defines;
    std::vector<std::string> include_folders;
    bool warnings_as_errors = false;
    std::string language = "auto";
    std::string entry_point = "main";
    std::uint16_t b_shift = 0;
    std::uint16_t t_shift = 0;
    std::uint16_t s_shift = 0;
    std::uint16_t u_shift = 0;

    void settings(sdk::Settings& settings) {
        settings.add("target", target, "The API that will load the shader")
            .one_of({"vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3", "opengl4.5"})
            .add("optimise", optimise, "What to optimise for")
            .one_of({"speed", "size", "none"})
            .add("debug", debug, "Keeps names, lines and source text, for reflection and debuggers")
            .add("defines", defines, "Macros for every variant, each NAME or NAME=VALUE")
            .add("include_folders", include_folders, "Where #include looks, from the project's root")
            .add("warnings_as_errors", warnings_as_errors, "Fails a shader that has warnings")
            .add("language", language, "With auto, .hlsl is HLSL and all else is GLSL")
            .one_of({"auto", "glsl", "hlsl"})
            .add("entry_point", entry_point, "The function that an HLSL shader starts in")
            .add("b_shift", b_shift, "Added to an HLSL b register to give its binding")
            .add("t_shift", t_shift, "Added to an HLSL t register to give its binding")
            .add("s_shift", s_shift, "Added to an HLSL s register to give its binding")
            .add("u_shift", u_shift, "Added to an HLSL u register to give its binding");
    }

    void configure(shaderc::CompileOptions& options, bool hlsl) const {
        const Target chosen = target_named(target);
        options.SetTargetEnvironment(chosen.api, chosen.version);
        if (debug) options.SetGenerateDebugInfo();
        if (optimise != "none") {
            options.SetOptimizationLevel(optimise == "size" ? shaderc_optimization_level_size
                                                            : shaderc_optimization_level_performance);
        }
        if (!hlsl) return;
        options.SetSourceLanguage(shaderc_source_language_hlsl);
        options.SetHlslIoMapping(true);
        // Or every resource without a register would get binding 0.
        options.SetAutoBindUniforms(true);
        options.SetBindingBase(shaderc_uniform_kind_buffer, b_shift);
        options.SetBindingBase(shaderc_uniform_kind_texture, t_shift);
        options.SetBindingBase(shaderc_uniform_kind_sampler, s_shift);
        options.SetBindingBase(shaderc_uniform_kind_unordered_access_view, u_shift);
    }

    void build(sdk::BuildContext& context) const {
        const std::string input(context.input());
        const bool hlsl = language == "auto" ? sdk::extension_of(input) == ".hlsl" : language == "hlsl";
        const shaderc_shader_kind stage = stage_of(context);
        shaderc::CompileOptions options;
        configure(options, hlsl);

        const Defines variants = variants_of(context);
        Defines macros = variants;
        macros.merge(parse_defines(context, defines));
        for (const auto& [macro, value] : macros) options.AddMacroDefinition(macro, value);

        auto owned = std::make_unique<Includer>(context, include_folders);
        const Includer& includer = *owned;
        options.SetIncluder(std::move(owned));
        const shaderc::SpvCompilationResult result = compiler().CompileGlslToSpv(
            includer.input_text(), stage, input.c_str(), hlsl ? entry_point.c_str() : "main", options);
        includer.rethrow();

        const std::string messages = result.GetErrorMessage();
        // glslang only warns, and goes on to make a shader that does nothing.
        if (messages.find("Entry point not found") != std::string::npos)
            context.fail(fmt::format("there is no function '{}': set `entry_point`", entry_point));
        if (report_messages(context, messages, warnings_as_errors)) return;
        if (result.GetCompilationStatus() != shaderc_compilation_status_success)
            context.fail("the compiler failed without giving a reason");

        const std::span module(result.begin(), result.end());
        validate(context, module, target_named(target).environment);
        if (hlsl && target.starts_with("vulkan")) check_bindings(context, module);
        for (const auto& [macro, value] : variants) {
            if (!includer.mentions(macro))
                context.warn(
                    fmt::format("the variant {} changes nothing: the shader never mentions it", macro));
        }
        context.write(context.output(), std::as_bytes(module));
    }
};

}  // namespace
}  // namespace kiln::processors::shader

KILN_PLUGIN(kiln::processors::shader::Shader)
