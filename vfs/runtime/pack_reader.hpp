// Reads a pack that is in memory, usually by being mapped. It trusts nothing in it.
#pragma once

#include "vfs/runtime/pack_generated.h"

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kiln::runtime {

class PackError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class PackReader {
public:
    static bool is_pack(std::string_view bytes);

    // The bytes must be 8-aligned, and outlive this. Throws a PackError.
    explicit PackReader(std::string_view bytes);

    const pack::Index& index() const { return *index_; }
    // Null if there is no such entry.
    const pack::Entry* find(const std::string& name) const {
        return index_->entries()->LookupByKey(name.c_str());
    }

    // As they are in the pack: the entry's own bytes unless it has frames.
    std::string_view stored_bytes(const pack::Entry& entry) const;
    // Passes on the entry's own bytes, a bounded piece at a time. Throws a PackError if they are damaged.
    void read(const pack::Entry& entry, const std::function<void(std::string_view)>& sink) const;

private:
    std::string_view bytes_;
    const pack::Index* index_ = nullptr;
};

}  // namespace kiln::runtime
