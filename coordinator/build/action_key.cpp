#include "coordinator/build/action_key.hpp"

#include "vfs/tool_paths.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

std::string joined(const std::vector<std::string>& texts) {
    std::string result;
    for (const std::string& text : texts) result.append(bytes_of(text.size())).append(text);
    return result;
}

}  // namespace

// Parts are compared by position, so each part that decides how many follow comes before them.
void ActionKey::add_job(const Processor& processor, const wire::JobT& job,
                        std::span<const NodeId> static_dependencies) {
    if (add('p', job.processor, {})) difference_ = fmt::format("its processor is now '{}'", job.processor);
    if (add('v', {}, bytes_of(processor.description.version))) {
        difference_ =
            fmt::format("processor '{}' is now version {}", job.processor, processor.description.version);
    }
    if (add('b', {}, processor.binary.bytes())) {
        difference_ =
            fmt::format("the plugin of processor '{}', or a library that it loads, changed", job.processor);
    }
    for (const wire::SettingT& setting : job.settings) {
        const std::string value = joined(setting.texts)
                                      .append(bytes_of(setting.integer))
                                      .append(bytes_of(std::bit_cast<std::uint64_t>(setting.real)));
        if (add('s', setting.name, value)) difference_ = fmt::format("setting '{}' changed", setting.name);
    }
    add_names(job, static_dependencies);
}

void ActionKey::add_job(std::string_view terms, const wire::JobT& job,
                        std::span<const NodeId> static_dependencies) {
    if (add('t', {}, {})) difference_ = "its rule now has a command";
    if (add('w', {}, bytes_of(vfs::tool_world_version))) difference_ = "this Kiln shows tools another world";
    // Before the command, which changes with these.
    add_names(job, static_dependencies);
    if (add('c', {}, joined(job.tool->arguments))) difference_ = "its command changed";
    if (add('e', {}, joined(job.tool->environment)))
        difference_ = "its rule's `env`, or project.path, changed";
    if (add('r', {}, terms))
        difference_ = "its rule's `network` or `pass_env`, or project.tool_roots, changed";
}

void ActionKey::add_names(const wire::JobT& job, std::span<const NodeId> static_dependencies) {
    if (add('o', {}, joined(job.outputs))) difference_ = "its rule's outputs changed";
    if (add('i', job.input, {}))
        difference_ =
            job.input.empty() ? "it no longer has an input" : fmt::format("its input is now '{}'", job.input);
    if (add('n', {}, bytes_of(static_dependencies.size()))) difference_ = "its rule's needs changed";
    for (const NodeId node : static_dependencies) add_node(node);
}

void ActionKey::add_node(NodeId node) {
    // A file is the same to an action whether a rule made it or not.
    const Kind kind = nodes_->kind(node) == Kind::source ? Kind::name : nodes_->kind(node);
    if (add(static_cast<char>(kind), nodes_->text(node), bytes_of(nodes_->fingerprint(node))))
        difference_ = describe_change(node);
}

bool ActionKey::add(char part, std::string_view subject, std::string_view value) {
    hasher_.field({&part, 1}).field(subject).field(value);
    const auto position = marks_.size();
    marks_.push_back(
        static_cast<std::uint32_t>(quick_hash(value, quick_hash(subject, static_cast<std::uint8_t>(part)))));
    if (recorded_.empty() || !difference_.empty()) return false;
    return position >= recorded_.size() || recorded_[position] != marks_.back();
}

std::string ActionKey::describe_change(NodeId node) const {
    const std::string label = nodes_->label(node);
    switch (nodes_->kind(node)) {
        case Kind::folder:
        case Kind::system_listing: return fmt::format("the listing of '{}' changed", label);
        case Kind::glob: return fmt::format("the names that match '{}' changed", label);
        case Kind::library: return fmt::format("the loader now finds '{}' elsewhere", label);
        case Kind::sandbox: return "it ran without a sandbox, and can have one now";
        case Kind::closure: {
            const graph::Revision when = nodes_->view(node).record.changed_at;
            for (const graph::Edge edge : is_last_run_ ? nodes_->view(node).edges() : graph::Edges()) {
                const Kind kind = nodes_->kind(edge.node());
                if ((kind == Kind::name || kind == Kind::source) &&
                    nodes_->view(edge.node()).record.changed_at == when)
                    return fmt::format("'{}' changed, in its closure", nodes_->label(edge.node()));
            }
            return "its closure changed";
        }
        case Kind::tool_set:
        case Kind::contents: {
            if (!is_last_run_) return fmt::format("what matches '{}' changed", label);
            // The newest change among its dependencies. Those of `contents` start with the config.
            const graph::Edges edges =
                nodes_->view(node).edges().subspan(nodes_->kind(node) == Kind::contents ? 1 : 0);
            const auto changed_at = [&](graph::Edge edge) {
                return nodes_->view(edge.node()).record.changed_at;
            };
            return describe_change(std::ranges::max_element(edges, {}, changed_at)->node());
        }
        default:
            return fmt::format(fmt::runtime(nodes_->value(node)->present() ? "'{}' changed" : "'{}' is gone"),
                               label);
    }
}

}  // namespace kiln::build
