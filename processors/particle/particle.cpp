// The `particle` processor: JSON to emitters and their vertices. See docs/processors/particle.md.
#include "processors/particle/particle_generated.h"
#include "processors/particle/shape.hpp"
#include "processors/particle/values.hpp"

#include <kiln/json.hpp>
#include <kiln/processor.hpp>

#include <array>
#include <cmath>

namespace kiln::processors::particle {
namespace {

using cooked::EmitterShape;
using sdk::Json;

constexpr double shortest_life = 0.001;

std::uint32_t count(const Json* value, std::uint32_t fallback, std::int64_t minimum) {
    if (value == nullptr) return fallback;
    return static_cast<std::uint32_t>(value->integer(minimum, static_cast<std::int64_t>(largest)));
}

// The choices are in the enumeration's order, and the first is the default.
template <class Enum>
Enum choice(const Json* value, std::initializer_list<std::string_view> choices) {
    return static_cast<Enum>(value != nullptr ? value->one_of(choices) : 0);
}

void add_timing(cooked::EmitterBuilder& emitter, const Json& json) {
    const std::uint32_t burst = count(json.find("burst"), 0, 0);
    const float rate = number(json.find("rate"), 0), duration = number(json.find("duration"), 0);
    const bool loop = json.find("loop") != nullptr && json.at("loop").boolean();
    const cooked::ParticleRange lifetime = range(json.find("lifetime"), 1, shortest_life);
    if (burst == 0 && rate == 0)
        json.fail("has an emitter that emits nothing: give it a 'rate' or a 'burst'");
    if (loop && duration == 0) json.at("loop").fail("needs a 'duration'");

    std::uint32_t capacity = count(json.find("max_particles"), 0, 1);
    if (capacity == 0) {
        const double life = lifetime.most();
        const double emitting = loop || duration == 0 ? life : std::min<double>(life, duration);
        const double alive = std::ceil(rate * emitting) + burst * (loop ? std::ceil(life / duration) : 1);
        if (alive > largest)
            json.fail("has an emitter of over a million particles at once: set 'max_particles'");
        capacity = static_cast<std::uint32_t>(alive);
    }
    emitter.add_delay(number(json.find("delay"), 0));
    emitter.add_burst(burst);
    emitter.add_rate(rate);
    emitter.add_duration(duration);
    emitter.add_loop(loop);
    emitter.add_max_particles(capacity);
    emitter.add_lifetime(&lifetime);
}

void add_motion(cooked::EmitterBuilder& emitter, const Json& json) {
    const cooked::ParticleRange speed = range(json.find("speed"), 0, -largest);
    const cooked::ParticleRange rotation = range(json.find("rotation"), 0, -largest);
    const cooked::ParticleRange spin = range(json.find("spin"), 0, -largest);
    const cooked::ParticleVector position = vector(json.find("position"));
    const cooked::ParticleVector heading = direction(json.find("direction"));
    const cooked::ParticleVector acceleration = vector(json.find("acceleration"));
    emitter.add_speed(&speed);
    emitter.add_rotation(&rotation);
    emitter.add_spin(&spin);
    emitter.add_position(&position);
    emitter.add_direction(&heading);
    emitter.add_acceleration(&acceleration);
    emitter.add_cone(number(json.find("cone"), 0, 0, 180));
    emitter.add_drag(number(json.find("drag"), 0));
    emitter.add_space(choice<cooked::ParticleSpace>(json.find("space"), {"world", "local"}));
}

void add_look(cooked::EmitterBuilder& emitter, const Json& json) {
    const cooked::ParticleRange scale = range(json.find("scale"), 1, 0);
    emitter.add_scale(&scale);
    emitter.add_blend(
        choice<cooked::ParticleBlend>(json.find("blend"), {"alpha", "additive", "premultiplied"}));
    if (const Json* columns = json.find("columns"))
        emitter.add_columns(static_cast<std::uint8_t>(columns->integer(1, 255)));
    if (const Json* rows = json.find("rows"))
        emitter.add_rows(static_cast<std::uint8_t>(rows->integer(1, 255)));
}

// Follows from whichever key gives its dimensions, unless it is named.
EmitterShape shape_of(const Json& json) {
    constexpr std::array<std::string_view, 5> dimensions{"", "radius", "box", "model", "model"};
    std::size_t shape = 0;
    for (std::size_t i = 1; i < dimensions.size(); ++i)
        shape = json.find(dimensions[i]) != nullptr ? i : shape;
    if (const Json* named = json.find("shape"))
        shape = named->one_of({"point", "sphere", "box", "vertices", "surface"});
    for (const std::string_view key : dimensions) {
        if (const Json* stray = json.find(key); stray != nullptr && key != dimensions[shape])
            stray->fail("is for another shape than this emitter's");
    }
    return static_cast<EmitterShape>(shape);
}

struct Particle {
    static constexpr std::string_view name = "particle";
    static constexpr unsigned version = 1;

    sdk::CookedExtensions extensions;
    std::string positions_extension = ".positions";

    void settings(sdk::Settings& settings) {
        settings.add("positions_extension", positions_extension,
                     "Replaces a model's extension to name its positions-only mesh");
        settings.add("texture_extension", extensions.texture,
                     "Replaces an image's extension to name its cooked texture");
        settings.add("sound_extension", extensions.sound,
                     "Replaces a recording's extension to name its cooked sound");
    }

    void dynamic_dependencies(sdk::DynamicContext& context) const {
        const Json root = Json::read(context, context.input());
        for (const Json& emitter : root.at("emitters").items()) {
            if (const Json* model = emitter.find("model"))
                context.depend(model->reference(positions_extension));
        }
    }

    void add_shape(cooked::EmitterBuilder& emitter, const Json& json, EmissionMeshes& meshes) const {
        const EmitterShape shape = shape_of(json);
        cooked::ParticleVector extent;
        if (shape == EmitterShape::Sphere) {
            const float radius = number(&json.at("radius"), 0);
            extent = {radius, radius, radius};
        } else if (shape == EmitterShape::Box) {
            const cooked::ParticleVector size = vector(&json.at("box"), 0);
            extent = {size.x() / 2, size.y() / 2, size.z() / 2};
        } else if (shape != EmitterShape::Point) {
            const Json& model = json.at("model");
            emitter.add_mesh(
                meshes.add(model.reference(positions_extension), model, shape == EmitterShape::Surface));
        }
        emitter.add_shape(shape);
        emitter.add_extent(&extent);
    }

    flatbuffers::Offset<cooked::Emitter> emitter(const sdk::BuildContext& context,
                                                 flatbuffers::FlatBufferBuilder& builder, const Json& json,
                                                 EmissionMeshes& meshes) const {
        using Text = flatbuffers::Offset<flatbuffers::String>;
        const auto asset = [&](std::string_view key, std::string_view extension) {
            if (json.find(key) == nullptr) return Text();
            const std::string cooked = json.at(key).reference(extension);
            context.runtime_dependency(cooked);
            return builder.CreateSharedString(cooked);
        };
        const Text label =
            json.find("name") != nullptr ? builder.CreateString(json.at("name").text()) : Text();
        const Text texture = asset("texture", extensions.texture), sound = asset("sound", extensions.sound);
        const auto size = builder.CreateVectorOfStructs(size_curve(json.find("size")));
        const auto colour = builder.CreateVectorOfStructs(colour_curve(json.find("colour")));

        cooked::EmitterBuilder emitter(builder);
        emitter.add_name(label);
        emitter.add_texture(texture);
        emitter.add_sound(sound);
        emitter.add_size(size);
        emitter.add_colour(colour);
        add_timing(emitter, json);
        add_shape(emitter, json, meshes);
        add_motion(emitter, json);
        add_look(emitter, json);
        return emitter.Finish();
    }

    void build(sdk::BuildContext& context) const {
        const Json root = Json::read(context, context.input());
        root.allow_only({"emitters"}, "a particle effect");
        const std::span<const Json> sources = root.at("emitters").items();
        if (sources.empty()) root.at("emitters").fail("needs at least one emitter");

        flatbuffers::FlatBufferBuilder builder;
        EmissionMeshes meshes(context);
        std::vector<flatbuffers::Offset<cooked::Emitter>> emitters;
        bool failed = false;
        for (const Json& json : sources) {
            json.allow_only({"name",          "delay",    "burst",     "rate",   "duration",     "loop",
                             "max_particles", "position", "shape",     "radius", "box",          "model",
                             "lifetime",      "speed",    "direction", "cone",   "acceleration", "drag",
                             "space",         "rotation", "spin",      "size",   "colour",       "scale",
                             "blend",         "texture",  "columns",   "rows",   "sound"},
                            "an emitter");
            try {
                emitters.push_back(emitter(context, builder, json, meshes));
            } catch (const sdk::Stop&) {
                // Goes on to report the other emitters' mistakes. The builder may be half way through a
                // table.
                builder.Clear();
                failed = true;
            }
        }
        if (failed) return;
        const auto shapes = meshes.write(builder);
        const auto format = static_cast<std::uint32_t>(cooked::ParticleVersion::Current);
        cooked::FinishParticleEffectBuffer(
            builder, cooked::CreateParticleEffectDirect(builder, format, &emitters, &shapes));
        context.write(context.output(), builder);
    }
};

}  // namespace
}  // namespace kiln::processors::particle

KILN_PLUGIN(kiln::processors::particle::Particle)
