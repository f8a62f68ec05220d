// The values of placeholders such as {lang} in names: the engine's own, or else those of its packs.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace kiln::runtime {

class Bindings {
public:
    void set(const std::string& placeholder, const std::string& value) { own_[placeholder] = value; }
    void unset(const std::string& placeholder) { own_.erase(placeholder); }
    // Each is like "lang=fr". The first for a placeholder counts.
    void offer(const std::vector<std::string>& bindings);

    // Braces that have no value stay, since they may be part of a file's name.
    std::string bind(const std::string& name) const;
    // The references that are worth prefetching, bound.
    std::vector<std::string> choose(const std::vector<std::string>& references) const;

private:
    // Null if it has none.
    const std::string* value_of(const std::string& placeholder) const;

    std::map<std::string, std::string> own_;
    std::map<std::string, std::vector<std::string>> offered_;
};

}  // namespace kiln::runtime
