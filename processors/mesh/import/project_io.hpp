// The only file system that assimp sees: the model, and what it refers to, read through the context.
#pragma once

#include <assimp/IOSystem.hpp>
#include <kiln/context.hpp>

#include <exception>
#include <map>
#include <string>

namespace kiln::processors::model {

// A percent sign without two hexadecimal digits stands for itself.
std::string percent_decoded(std::string_view uri);

class ModelFiles {
public:
    explicit ModelFiles(const sdk::Reader& context) : context_(context) {}

    // Returns a URI for the bytes. It has no folder, so that references reach `get` as they were written.
    std::string add(std::string bytes, std::string_view extension = {});
    // The view lasts as long as this.
    std::string_view get(const std::string& uri);
    bool was_added(const std::string& uri) const { return uri.starts_with('<') && files_.contains(uri); }

    // The name of the file that the model last referred to, if any.
    const std::string& last_reference() const { return last_reference_; }

private:
    const sdk::Reader& context_;
    std::map<std::string, std::string> files_;
    std::string last_reference_;
};

class ProjectIo final : public Assimp::IOSystem {
public:
    explicit ProjectIo(ModelFiles& files) : files_(files) {}

    // assimp swallows exceptions, so one from the context is held until this is called.
    void rethrow() const;

    bool Exists(const char* path) const override { return files_.was_added(path); }
    char getOsSeparator() const override { return '/'; }
    Assimp::IOStream* Open(const char* path, const char* mode) override;
    void Close(Assimp::IOStream* stream) override;

private:
    ModelFiles& files_;
    std::exception_ptr stopped_;
};

}  // namespace kiln::processors::model
