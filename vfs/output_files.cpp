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
    Staged& staged = open(path);
    current_.write(bytes);
    staged.hasher.update(bytes);
    staged.output.size += bytes.size();
}

void OutputFiles::make_executable(std::string_view path) {
    wire::OutputT& output = open(path).output;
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

OutputFiles::Staged& OutputFiles::open(std::string_view path) {
    const std::string name = normalize_name(path);
    if (!is_declared_output(declared_, name)) {
        throw Error("the processor wrote '{}', which is not an output file of its rule", path);
    }
    const auto [position, is_new] = staged_.try_emplace(name);
    wire::OutputT& output = position->second.output;
    if (is_new) {
        output.name = name;
        output.path = staging_ + std::to_string(staged_.size());
    }
    if (!current_ || current_.path() != output.path) {
        current_.close();
        current_ = is_new ? File::create(output.path) : File::append_to(output.path);
    }
    return position->second;
}

}  // namespace kiln::vfs
