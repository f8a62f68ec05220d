// The only file system that assimp sees: the model, and what it refers to, read through the context.
#pragma once

#include <assimp/IOSystem.hpp>
#include <kiln/context.hpp>

#include <exception>
#include <map>
#include <string>

namespace kiln::processors::mesh {

class ProjectIo final : public Assimp::IOSystem {
public:
    // `model` stands for the action's input, and must outlive this.
    ProjectIo(const sdk::Reader& context, std::string_view model);

    // What to ask assimp for. It has no folder, so that references arrive here as they were written.
    const std::string& model_alias() const { return alias_; }

    // The name of the file that the model last referred to, if any.
    const std::string& last_reference() const { return last_reference_; }

    // assimp swallows exceptions, so one from the context is held until this is called.
    void rethrow() const;

    bool Exists(const char* path) const override { return path == alias_; }
    char getOsSeparator() const override { return '/'; }
    Assimp::IOStream* Open(const char* path, const char* mode) override;
    void Close(Assimp::IOStream* stream) override;

private:
    std::string_view referenced_file(std::string_view uri);

    const sdk::Reader& context_;
    std::string_view model_;
    std::string alias_;
    std::map<std::string, std::string> files_;
    std::string last_reference_;
    std::exception_ptr stopped_;
};

}  // namespace kiln::processors::mesh
