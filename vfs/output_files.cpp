#include "vfs/output_files.hpp"

#include "common/name.hpp"

#include <unistd.h>

#include <algorithm>

namespace kiln::vfs {

bool is_declared_output(std::span<const std::string> outputs, std::string_view name) {
    return is_name(name) && std::ranges::any_of(outputs, [&](const std::string& output) {
               return output.ends_with('/') ? name.starts_with(output) : name == output;
           });
}

OutputFiles::~OutputFiles() {
    for (const auto& [name, staged] : staged_) unlink(staged.output.path.c_str());
}

void OutputFiles::append(std::string_view path, std::string_view bytes) {
    Staged& staged = find(path);
    wire::OutputT& output = staged.output;
    staged.hasher.update(bytes);
    output.size += bytes.size();
    if (output.content && output.size <= wire::small_file_size && bytes.size() <= room_) {
        room_ -= bytes.size();
        output.content->bytes.insert(output.content->bytes.end(), bytes.begin(), bytes.end());
    } else {
        open(output);
        current_.write(bytes);
    }
}

void OutputFiles::make_executable(std::string_view path) {
    wire::OutputT& output = find(path).output;
    open(output);
    kiln::make_executable(output.path);
    output.executable = true;
}

std::vector<wire::OutputT> OutputFiles::take() {
    current_.close();
    std::vector<wire::OutputT> outputs;
    for (auto& [name, staged] : staged_) {
        staged.output.digest = staged.hasher.finish();
        outputs.push_back(std::move(staged.output));
    }
    staged_.clear();
    return outputs;
}

OutputFiles::Staged& OutputFiles::find(std::string_view path) {
    const std::string name = normalize_name(path);
    if (!is_declared_output(declared_, name)) {
        throw Error("the processor wrote '{}', which is not an output file of its rule", path);
    }
    const auto [position, is_new] = staged_.try_emplace(name);
    wire::OutputT& output = position->second.output;
    if (is_new) {
        output.name = name;
        if (staging_.holds_small_files) output.content = std::make_unique<wire::ChunkT>();
    }
    return position->second;
}

void OutputFiles::open(wire::OutputT& output) {
    if (current_ && current_.path() == output.path) return;
    current_.close();
    const bool is_new = output.path.empty();
    if (is_new) output.path = staging_.prefix + std::to_string(++file_count_);
    current_ = is_new ? File::create(output.path) : File::append_to(output.path);
    if (const auto held = std::move(output.content)) current_.write(bytes_in(held->bytes));
}

}  // namespace kiln::vfs
