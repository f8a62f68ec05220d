#include "references.hpp"

#include <processors/animation/animation_generated.h>
#include <processors/level/dialogue_generated.h>
#include <processors/level/level_generated.h>
#include <processors/material/material_generated.h>
#include <processors/mesh/mesh_generated.h>
#include <processors/particle/particle_generated.h>

namespace example {
namespace {

namespace cooked = kiln::cooked;

class Finder {
public:
    explicit Finder(const kiln::runtime::Bytes& bytes) : bytes_(bytes) {}

    template <class Root>
    void try_format(const char* identifier) {
        if (bytes_.size() < 8 || !flatbuffers::BufferHasIdentifier(bytes_.data(), identifier)) return;
        flatbuffers::Verifier verifier(static_cast<const std::uint8_t*>(bytes_.data()), bytes_.size());
        if (!verifier.VerifyBuffer<Root>(identifier)) throw std::runtime_error("it is damaged");
        add(flatbuffers::GetRoot<Root>(bytes_.data()));
    }

    std::set<std::string> names;

private:
    template <class... Parts>
    void add(const Parts*... parts) {
        ((parts != nullptr ? visit(*parts) : void()), ...);
    }

    template <class T>
    void visit(const flatbuffers::Vector<flatbuffers::Offset<T>>& list) {
        for (const T* item : list) add(item);
    }
    void visit(const flatbuffers::String& name) {
        if (name.size() > 0) names.insert(name.str());
    }

    void visit(const cooked::Level& level) {
        if (level.version() != static_cast<std::uint32_t>(cooked::LevelVersion::Current))
            throw std::runtime_error("it is a level of another version");
        add(level.props(), level.sounds(), level.music(), level.dialogue(), level.references());
    }
    void visit(const cooked::LevelProp& prop) {
        add(prop.mesh(), prop.material(), prop.skeleton(), prop.animation(), prop.particle(), prop.sound(),
            prop.references());
    }
    void visit(const cooked::LevelSound& sound) { add(sound.sound()); }
    void visit(const cooked::LevelReference& reference) { add(reference.asset()); }
    void visit(const cooked::Dialogue& dialogue) { add(dialogue.lines()); }
    void visit(const cooked::DialogueLine& line) { add(line.voice()); }
    void visit(const cooked::Mesh& mesh) { add(mesh.parts(), mesh.skeleton(), mesh.clips()); }
    void visit(const cooked::Part& part) { add(part.material()); }
    void visit(const cooked::Material& material) {
        add(material.textures(), material.vertex_shader(), material.pixel_shader());
    }
    void visit(const cooked::TextureSlot& slot) { add(slot.texture()); }
    void visit(const cooked::Animation& animation) { add(animation.skeleton(), animation.events()); }
    void visit(const cooked::AnimationEvent& event) { add(event.asset()); }
    void visit(const cooked::ParticleEffect& effect) { add(effect.emitters()); }
    void visit(const cooked::Emitter& emitter) { add(emitter.texture(), emitter.sound()); }

    const kiln::runtime::Bytes& bytes_;
};

}  // namespace

std::set<std::string> references_in(const kiln::runtime::Bytes& bytes) {
    Finder finder(bytes);
    finder.try_format<cooked::Level>(cooked::LevelIdentifier());
    finder.try_format<cooked::Dialogue>(cooked::DialogueIdentifier());
    finder.try_format<cooked::Mesh>(cooked::MeshIdentifier());
    finder.try_format<cooked::Material>(cooked::MaterialIdentifier());
    finder.try_format<cooked::Animation>(cooked::AnimationIdentifier());
    finder.try_format<cooked::ParticleEffect>(cooked::ParticleEffectIdentifier());
    return std::move(finder.names);
}

}  // namespace example
