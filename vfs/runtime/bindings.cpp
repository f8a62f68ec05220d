#include "vfs/runtime/bindings.hpp"

#include <algorithm>
#include <set>

namespace kiln::runtime {
namespace {

// Whether one of the names is this one with `wanted` wherever it has `other`, or in one such place.
bool has_twin(const std::set<std::string>& names, const std::string& name, const std::string& other,
              const std::string& wanted) {
    std::string everywhere = name;
    for (std::size_t at = name.rfind(other); at != std::string::npos;
         at = at < other.size() ? std::string::npos : name.rfind(other, at - other.size())) {
        if (names.contains(std::string(name).replace(at, other.size(), wanted))) return true;
        everywhere.replace(at, other.size(), wanted);
    }
    return everywhere != name && names.contains(everywhere);
}

}  // namespace

void Bindings::offer(const std::vector<std::string>& bindings) {
    offered_.clear();
    for (const std::string& binding : bindings) {
        const std::size_t equals = binding.find('=');
        if (equals == std::string::npos || equals + 1 == binding.size()) continue;
        std::vector<std::string>& values = offered_[binding.substr(0, equals)];
        std::string value = binding.substr(equals + 1);
        if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
    }
}

const std::string* Bindings::value_of(const std::string& placeholder) const {
    if (const auto own = own_.find(placeholder); own != own_.end()) return &own->second;
    const auto offered = offered_.find(placeholder);
    return offered == offered_.end() ? nullptr : &offered->second.front();
}

std::string Bindings::bind(const std::string& name) const {
    std::string bound;
    std::size_t done = 0;
    for (std::size_t open = name.find('{'); open != std::string::npos; open = name.find('{', open + 1)) {
        const std::size_t close = name.find_first_of("{}", open + 1);
        if (close == std::string::npos || name[close] != '}') continue;
        if (const std::string* value = value_of(name.substr(open + 1, close - open - 1))) {
            bound.append(name, done, open - done).append(*value);
            done = close + 1;
        }
    }
    return bound.append(name, done);
}

// The index of a pack with several languages lists each one's name, and not the placeholder that they share.
std::vector<std::string> Bindings::choose(const std::vector<std::string>& references) const {
    std::set<std::string> names;
    for (const std::string& reference : references) names.insert(bind(reference));
    const auto is_unwanted = [&](const std::string& name) {
        return std::ranges::any_of(offered_, [&](const auto& offer) {
            const std::string& wanted = *value_of(offer.first);
            return std::ranges::any_of(offer.second, [&](const std::string& other) {
                return other != wanted && has_twin(names, name, other, wanted);
            });
        });
    };
    std::vector<std::string> chosen;
    std::ranges::remove_copy_if(names, std::back_inserter(chosen), is_unwanted);
    return chosen;
}

}  // namespace kiln::runtime
