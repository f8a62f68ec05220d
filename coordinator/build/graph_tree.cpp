#include "coordinator/build/graph_tree.hpp"

#include <algorithm>

namespace kiln::build {

project::Folder GraphTree::folder(std::string_view name) {
    if (last_folder_ && name == last_folder_name_) return *last_folder_;
    const NodeId node = pass_.nodes.get(Kind::folder, name);
    const project::Folder found = get(node) ? pass_.nodes.folder(node) : project::Folder();
    last_folder_ = found;
    last_folder_name_ = pass_.nodes.text(node);
    return found;
}

bool GraphTree::action_has(const std::string& first_output, std::string_view file) {
    return action_file(first_output, file) != nullptr;
}

std::vector<std::string> GraphTree::action_files(const std::string& first_output) {
    std::vector<std::string> names;
    if (const auto* files = files_of(first_output)) {
        for (const wire::Output* file : *files) names.push_back(file->name()->str());
    }
    return names;
}

void GraphTree::prepare_folders(std::span<const std::string> names) {
    prepare(names, [this](const std::string& name) { return pass_.nodes.get(Kind::folder, name); });
}

void GraphTree::prepare_actions(std::span<const std::string> first_outputs) {
    prepare(first_outputs,
            [this](const std::string& name) { return pass_.nodes.get(Kind::name, platform_, name); });
}

void GraphTree::independently(std::size_t count, const std::function<void(std::size_t)>& step) {
    bool is_ready = true;
    for (std::size_t i = 0; i < count; ++i) {
        try {
            step(i);
        } catch (const graph::NotReady&) {
            is_ready = false;
        }
    }
    if (!is_ready) throw graph::NotReady();
}

const wire::Output* GraphTree::action_file(const std::string& first_output, std::string_view file) {
    const wire::Output* found = first_action_file_from(first_output, file);
    return found != nullptr && view_of(found->name()) == file ? found : nullptr;
}

const wire::Output* GraphTree::first_action_file_from(const std::string& first_output,
                                                      std::string_view name) {
    const auto* files = files_of(first_output);
    if (files == nullptr) return nullptr;
    const auto found = std::lower_bound(
        files->begin(), files->end(), name,
        [](const wire::Output* output, std::string_view wanted) { return view_of(output->name()) < wanted; });
    return found != files->end() ? *found : nullptr;
}

bool GraphTree::get(NodeId node) {
    if (!prepared_.contains(node) || !pass_.evaluator.is_done(node)) evaluation_.get(node);
    return pass_.evaluator.phase(node) == graph::Phase::succeeded;
}

void GraphTree::prepare(std::span<const std::string> names,
                        const std::function<NodeId(const std::string&)>& node_for) {
    for (const std::string& name : names) {
        const NodeId node = node_for(name);
        if (prepared_.insert(node).second) evaluation_.need(node);
    }
    if (!evaluation_.ready()) throw graph::NotReady();
}

const flatbuffers::Vector<flatbuffers::Offset<wire::Output>>* GraphTree::files_of(
    const std::string& first_output) {
    const NodeId node = pass_.nodes.get(Kind::name, platform_, first_output);
    return get(node) && pass_.nodes.has(node, flag::several_outputs) ? pass_.nodes.action(node)->files()
                                                                     : nullptr;
}

}  // namespace kiln::build
