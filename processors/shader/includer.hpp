// Gives the compiler a shader's text and includes, all through the context, so that they are dependencies.
#pragma once

#include <kiln/context.hpp>
#include <shaderc/shaderc.hpp>

#include <map>

namespace kiln::processors::shader {

class Includer : public shaderc::CompileOptions::IncluderInterface {
public:
    // `folders` are names in the project.
    Includer(const sdk::Reader& context, std::span<const std::string> folders);

    const std::string& input_text() const { return files_.at(chain_.front()).text; }
    // Whether any file that was read has this identifier.
    bool mentions(std::string_view word) const;
    // Throws what could not be thrown through the compiler, such as the Stop for an include not built yet.
    void rethrow() const;

    shaderc_include_result* GetInclude(const char* path, shaderc_include_type type, const char* includer,
                                       std::size_t depth) override;
    void ReleaseInclude(shaderc_include_result* result) override;

private:
    struct File {
        std::string text;
        bool once = false;
    };

    std::optional<std::string> locate(std::string_view path, shaderc_include_type type) const;
    shaderc_include_result enter(std::string name);
    std::string describe_depth() const;

    const sdk::Reader& context_;
    std::span<const std::string> folders_;
    std::map<std::string, File> files_;
    // The files that are open, the input first.
    std::vector<std::string> chain_;
    std::size_t included_bytes_ = 0;
    // Once either is set, every include fails, so the compiler soon ends.
    std::string refusal_;
    std::exception_ptr exception_;
};

}  // namespace kiln::processors::shader
