// The processor SDK: turns plain C++ types into a plugin. docs/writing-a-processor.md is the guide.
//
//   struct Shout {
//       static constexpr std::string_view name = "shout";
//       static constexpr unsigned version = 1;
//       static constexpr bool isolate = true;                           // optional
//       void settings(kiln::sdk::Settings&);                            // optional
//       void static_dependencies(kiln::sdk::StaticContext&) const;      // optional
//       void dynamic_dependencies(kiln::sdk::DynamicContext&) const;    // optional
//       void build(kiln::sdk::BuildContext&) const;
//   };
//   KILN_PLUGIN(Shout)
//
// Each callback gets a new object holding the rule's settings. An exception fails the action.
#pragma once

#include <kiln/abi.h>
#include <kiln/context.hpp>
#include <kiln/settings.hpp>

#include <array>
#include <exception>
#include <new>

namespace kiln::sdk::detail {

template <class Processor>
Processor bind(Settings& settings) {
    Processor processor{};
    if constexpr (requires { &Processor::settings; }) processor.settings(settings);
    return processor;
}

template <class Processor, class StageContext, auto Callback>
kiln_status call(kiln_context* raw) noexcept {
    StageContext context(raw);
    try {
        Settings values(raw->settings);
        (bind<Processor>(values).*Callback)(context);
        return KILN_OK;
    } catch (const Stop&) {
        return KILN_STOP;
    } catch (const std::bad_alloc&) {
        context.error("out of memory");
    } catch (const std::exception& exception) {
        context.error(exception.what());
    } catch (...) {
        context.error("the processor threw an exception of unknown type");
    }
    return KILN_STOP;
}

// Optional members are found by name alone, so one with a wrong signature fails to compile.
template <class Processor>
kiln_processor describe() {
    static Settings settings;
    bind<Processor>(settings);
    kiln_processor result{.name = to_c(Processor::name),
                          .version = Processor::version,
                          .isolate = 0,
                          .settings = settings.declared().data(),
                          .setting_count = settings.declared().size(),
                          .static_dependencies = nullptr,
                          .dynamic_dependencies = nullptr,
                          .build = call<Processor, BuildContext, &Processor::build>};
    if constexpr (requires { Processor::isolate; }) result.isolate = Processor::isolate;
    if constexpr (requires { &Processor::static_dependencies; }) {
        result.static_dependencies = call<Processor, StaticContext, &Processor::static_dependencies>;
    }
    if constexpr (requires { &Processor::dynamic_dependencies; }) {
        result.dynamic_dependencies = call<Processor, DynamicContext, &Processor::dynamic_dependencies>;
    }
    return result;
}

template <class... Processors>
const kiln_plugin* plugin() {
    static const std::array processors{describe<Processors>()...};
    static const kiln_plugin result{processors.data(), processors.size()};
    return &result;
}

}  // namespace kiln::sdk::detail

// Exports the listed processor types. Use it once a plugin, outside any namespace.
#define KILN_PLUGIN(...)                                 \
    extern "C" const kiln_plugin* kiln_plugin_v1() {     \
        return kiln::sdk::detail::plugin<__VA_ARGS__>(); \
    }
