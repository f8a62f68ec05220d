#include "coordinator/build/ledger.hpp"

#include "common/quick_hash.hpp"

namespace kiln::build {
namespace {

constexpr std::size_t header_size = sizeof(std::uint64_t) + sizeof(std::uint32_t);

std::string encode(const auto& paths) {
    std::string bytes;
    for (const std::string& path : paths) {
        bytes.append(bytes_of(quick_hash(path)))
            .append(bytes_of(static_cast<std::uint32_t>(path.size())))
            .append(path);
    }
    return bytes;
}

}  // namespace

void PathSum::add(std::string_view path) {
    ++count;
    hash += quick_hash(path);
}

void Ledger::add(std::span<const std::string> paths) {
    if (paths.empty()) return;
    const std::string bytes = encode(paths);
    const std::scoped_lock lock(mutex_);
    if (!file_) {
        file_ = File::append_to(path_);
        file_.truncate(for_each([](std::string_view) {}));
    }
    try {
        file_.write(bytes);
    } catch (...) {
        file_ = {};  // So that the next entry does not follow half of this one.
        throw;
    }
}

PathSum Ledger::sum(const std::function<bool(std::string_view)>& counts) const {
    PathSum sum;
    for_each([&](std::string_view path) {
        if (counts(path)) sum.add(path);
    });
    return sum;
}

Ledger::Paths Ledger::read() const {
    Paths paths;
    for_each([&](std::string_view path) { paths.emplace(path); });
    return paths;
}

void Ledger::replace(const Paths& paths) {
    file_ = {};
    replace_file(path_, [&](const File& file) { file.write(encode(paths)); });
}

std::size_t Ledger::for_each(const std::function<void(std::string_view)>& visit) const {
    if (!status_of(path_.c_str())) return 0;
    const Mapping mapping(File::open(path_));
    std::string_view rest = mapping.bytes();
    while (rest.size() >= header_size) {
        const std::string_view path =
            rest.substr(header_size, load<std::uint32_t>(rest.data() + sizeof(std::uint64_t)));
        if (quick_hash(path) != load<std::uint64_t>(rest.data())) break;
        visit(path);
        rest.remove_prefix(header_size + path.size());
    }
    return mapping.bytes().size() - rest.size();
}

}  // namespace kiln::build
