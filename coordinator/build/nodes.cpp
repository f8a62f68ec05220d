#include "coordinator/build/nodes.hpp"

#include "common/name.hpp"
#include "coordinator/project/glob_expansion.hpp"
#include "coordinator/project/references.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

Fingerprint fingerprint_of(const stored::Value& value) {
    return {content_of(value).digest, (value.present() ? 1U : 0U) | (value.executable() ? 2U : 0U) |
                                          (value.miscased() ? 4U : 0U) |
                                          static_cast<unsigned>(value.type()) << 3};
}

}  // namespace

NodeId Nodes::get(Kind kind, const project::Platform& platform, std::string_view text) const {
    return get(kind, join_path(platform.name, text));
}

NodeId Nodes::content(const project::Platform& platform, std::string_view name) const {
    return project::may_be_derived(platform, name) || project::may_hold_outputs(platform, name)
               ? get(Kind::name, platform, name)
               : get(Kind::source, name);
}

NodeId Nodes::runtime_dependency(const project::Platform& platform, std::string_view reference) const {
    return get(project::is_open_reference(platform, reference) ? Kind::open_reference : Kind::name, platform,
               reference);
}

// A name that is one of several outputs depends last on its action.
NodeId Nodes::action_of(NodeId node) const {
    return has(node, flag::derived) && !has(node, flag::action) ? view(node).edges().back().node() : node;
}

std::string_view Nodes::platform(NodeId node) const {
    const std::string_view key = view(node).name();
    return kind(node) >= Kind::name ? key.substr(0, key.find('/')) : std::string_view();
}

std::string_view Nodes::text(NodeId node) const {
    const std::string_view key = view(node).name();
    return kind(node) >= Kind::name ? key.substr(key.find('/') + 1) : key;
}

std::string Nodes::label(NodeId node) const {
    std::string label(text(node));
    if (kind(node) >= Kind::glob) std::ranges::replace(label, project::Glob::literal_star, '*');
    if (kind(node) == Kind::folder) label += label.empty() ? "./" : "/";
    if (kind(node) == Kind::system_listing && label != "/") label += '/';
    return label;
}

const stored::Value* Nodes::value(NodeId node) const {
    const std::string_view bytes = view(node).value();
    return bytes.empty() ? nullptr : stored::GetValue(bytes.data());
}

const stored::Action* Nodes::action(NodeId node) const {
    return has(node, flag::action) ? value(node)->action() : nullptr;
}

project::Folder Nodes::folder(NodeId node) const {
    return has(node, flag::stamped) ? project::Folder(view(node).value()) : project::Folder();
}

Fingerprint Nodes::fingerprint(NodeId node) const {
    return kind(node) == Kind::folder ? Fingerprint{folder(node).digest()} : fingerprint_of(*value(node));
}

std::vector<wire::OutputT> Nodes::output_files(NodeId node) const {
    std::vector<wire::OutputT> files;
    if (!has(node, flag::several_outputs)) {
        const Content content = content_of(*value(node));
        wire::OutputT& file = files.emplace_back();
        file.name = text(node);
        file.digest = content.digest;
        file.size = content.size;
        file.executable = content.executable;
    } else if (const auto* stored_files = action(node)->files()) {
        for (const wire::Output* file : *stored_files) file->UnPackTo(&files.emplace_back());
    }
    return files;
}

std::uint64_t Nodes::output_bytes(NodeId node) const {
    const auto* files = action(node)->files();
    if (files == nullptr) return value(node)->size();
    std::uint64_t bytes = 0;
    for (const wire::Output* file : *files) bytes += file->size();
    return bytes;
}

void Nodes::succeed(graph::Evaluation& evaluation, const stored::ValueT& value, std::uint8_t flags,
                    Stamp stamp, bool changed) const {
    const wire::Bytes bytes = wire::pack(value);
    const stored::Value* old = this->value(evaluation.node());
    changed = changed || old == nullptr ||
              fingerprint_of(*old) != fingerprint_of(*stored::GetValue(bytes.data())) ||
              has_new_shape(evaluation, flags);
    evaluation.succeed({bytes_in(bytes), static_cast<std::uint64_t>(stamp), flags}, changed);
}

void Nodes::keep(graph::Evaluation& evaluation, std::uint8_t flags, Stamp stamp) const {
    const state::NodeView node = view(evaluation.node());
    evaluation.succeed({node.value(), static_cast<std::uint64_t>(stamp), flags},
                       has_new_shape(evaluation, flags));
}

// Closures follow an action's links, which can change while its bytes do not.
bool Nodes::has_new_shape(const graph::Evaluation& evaluation, std::uint8_t flags) const {
    const state::NodeView old = view(evaluation.node());
    return flags != old.record.flags ||
           !std::ranges::equal(links_in(evaluation.dependencies()), links_in(old.edges()));
}

stored::ValueT file_value(const Content& content) {
    stored::ValueT value;
    value.present = true;
    value.digest = content.digest;
    value.size = content.size;
    value.executable = content.executable;
    return value;
}

stored::ValueT folder_value() {
    stored::ValueT value;
    value.type = wire::EntryType::folder;
    return value;
}

stored::ValueT absent_value(project::Resolver::Absence absence) {
    stored::ValueT value;
    value.explanation = std::move(absence.explanation);
    value.miscased = absence.is_miscased;
    return value;
}

Content content_of(const stored::Value& value) {
    return {flatbuffers::UnPack(*value.digest()), value.size(), value.executable()};
}

}  // namespace kiln::build
