// What the unit tests share: seeded randomness, a temporary folder, and readable failures.
#pragma once

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/name.hpp"

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

template <class T>
struct doctest::StringMaker<std::vector<T>> {
    static String convert(const std::vector<T>& items) { return fmt::format("{}", items).c_str(); }
};

namespace kiln::tests {

using Texts = std::vector<std::string>;

// Avoids the standard distributions, so that a seed means the same with every library.
class Random {
public:
    explicit Random(unsigned seed) : engine_(seed) {}

    unsigned below(std::size_t limit) { return static_cast<unsigned>(engine_() % limit); }
    bool one_in(unsigned count) { return below(count) == 0; }
    const std::string& pick(const Texts& choices) { return choices[below(choices.size())]; }

    std::string bytes(std::size_t size) {
        std::string result(size, '\0');
        for (char& byte : result) byte = static_cast<char>(engine_());
        return result;
    }

private:
    std::mt19937 engine_;
};

class Scratch {
public:
    Scratch()
        : root_(std::filesystem::canonical(std::filesystem::temp_directory_path()) / "kiln-unit-XXXXXX") {
        if (mkdtemp(root_.data()) == nullptr) throw_system_error(root_, "create");
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }

    const std::string& root() const { return root_; }
    std::string path(std::string_view name) const { return join_path(root_, name); }
    bool has(std::string_view name) const { return std::filesystem::exists(path(name)); }
    std::string read(std::string_view name) const { return File::open(path(name)).read_all(); }

    // Returns the path.
    std::string write(std::string_view name, std::string_view bytes) const {
        remove_file(path(name));
        File::create(path(name)).write(bytes);
        return path(name);
    }

private:
    std::string root_;
};

}  // namespace kiln::tests
