#include "vfs/runtime/source.hpp"

#include "common/name.hpp"

#include <utility>

namespace kiln::runtime {

char* Blob::allocate(std::size_t size) {
    constexpr std::align_val_t alignment{16};
    void* memory = operator new(size, alignment);
    owner = std::shared_ptr<void>(memory, [](void* old) { operator delete(old, alignment); });
    bytes = {static_cast<const char*>(memory), size};
    return static_cast<char*>(memory);
}

void Inbox::post(std::uint64_t request, Arrival arrival) {
    {
        const std::scoped_lock lock(mutex_);
        Arrival& merged = mail_.arrivals[request];
        if (arrival.blob) merged.blob = std::move(arrival.blob);
        if (arrival.references) merged.references = std::move(arrival.references);
        merged.problem = std::move(arrival.problem);
    }
    posted_.notify_one();
}

void Inbox::post(std::function<void()> notice) {
    const std::scoped_lock lock(mutex_);
    mail_.notices.push_back(std::move(notice));
    posted_.notify_one();
}

Inbox::Mail Inbox::take(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    // Even a wait of no time is a system call, which every frame would pay for.
    if (patience.count() > 0) posted_.wait_for(lock, patience, [this] { return !mail_.empty(); });
    return std::exchange(mail_, {});
}

// Not by is_name, which would bring fmt into the packs-only library.
std::string fault_in_name(const std::string& text) {
    if (text.size() > max_name_size) return "a name has at most " + std::to_string(max_name_size) + " bytes";
    const std::string enclosed = '/' + text + '/';
    for (const std::string_view part : {{"//"}, {"/./"}, {"/../"}, std::string_view("\0", 1)}) {
        if (enclosed.find(part) != std::string::npos)
            return "not a name: a name is a relative path with no empty, '.' or '..' part";
    }
    return {};
}

}  // namespace kiln::runtime
