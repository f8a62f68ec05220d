#include "processors/mesh/import/project_io.hpp"

#include <assimp/MemoryIOWrapper.h>
#include <fmt/core.h>

#include <charconv>

namespace kiln::processors::model {

std::string percent_decoded(std::string_view uri) {
    std::string path;
    while (!uri.empty()) {
        std::uint8_t byte = 0;
        const bool is_escape = uri.size() >= 3 && uri[0] == '%' &&
                               std::from_chars(&uri[1], uri.data() + 3, byte, 16).ptr == uri.data() + 3;
        path.push_back(is_escape ? static_cast<char>(byte) : uri[0]);
        uri.remove_prefix(is_escape ? 3 : 1);
    }
    return path;
}

std::string ModelFiles::add(std::string bytes, std::string_view extension) {
    return files_.emplace(fmt::format("<{}>{}", files_.size(), extension), std::move(bytes)).first->first;
}

std::string_view ModelFiles::get(const std::string& uri) {
    if (was_added(uri)) return files_.at(uri);
    const sdk::Location referrer{context_.input()};
    std::string name = context_.resolve(percent_decoded(uri), referrer);
    // Some exporters do not encode, so "100%25.bin" may be the file's real name.
    if (uri.find('%') != std::string::npos && !context_.exists(name)) {
        const std::string literal = context_.resolve(uri, referrer);
        if (context_.exists(literal)) name = literal;
    }
    const auto [file, is_new] = files_.try_emplace(name);
    if (is_new) file->second = context_.read(name, referrer);
    last_reference_ = name;
    return file->second;
}

void ProjectIo::rethrow() const {
    if (stopped_) std::rethrow_exception(stopped_);
}

Assimp::IOStream* ProjectIo::Open(const char* path, const char* /*mode*/) {
    // After one failure assimp guesses at other paths, which must not become dependencies.
    if (stopped_) return nullptr;
    try {
        const std::string_view bytes = files_.get(path);
        return new Assimp::MemoryIOStream(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    } catch (...) {
        stopped_ = std::current_exception();
        return nullptr;
    }
}

void ProjectIo::Close(Assimp::IOStream* stream) {
    delete stream;
}

}  // namespace kiln::processors::model
