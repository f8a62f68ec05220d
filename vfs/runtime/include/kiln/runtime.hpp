// Loads cooked assets by name: <kiln/runtime.h>, which has the contracts, with C++17 owners and exceptions.
#pragma once

#include <kiln/runtime.h>

#include <chrono>
#include <functional>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln::runtime {

class RuntimeError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class Event {
    loaded = KILN_LOADED,
    reloaded = KILN_RELOADED,
    failed = KILN_FAILED,
    recovered = KILN_RECOVERED
};

// One version of an asset, for any thread. It outlives reloads, its asset and the runtime.
class Bytes {
public:
    Bytes() = default;
    explicit Bytes(kiln_bytes bytes) : bytes_(bytes) {}
    Bytes(Bytes&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    Bytes& operator=(Bytes&& other) noexcept {
        kiln_bytes_release(std::exchange(bytes_, std::exchange(other.bytes_, {})));
        return *this;
    }
    ~Bytes() { kiln_bytes_release(bytes_); }

    explicit operator bool() const { return bytes_.data != nullptr; }
    const void* data() const { return bytes_.data; }
    std::size_t size() const { return bytes_.size; }
    std::string_view view() const { return {static_cast<const char*>(bytes_.data), bytes_.size}; }

private:
    kiln_bytes bytes_{};
};

// A claim on a name, which its copies share.
class Asset {
public:
    // An exception from it ends the program.
    using Callback = std::function<void(const Asset&, Event)>;

    explicit operator bool() const { return claim_ != nullptr; }
    std::string name() const { return kiln_asset_name(claim_->asset); }
    Bytes bytes() const { return Bytes(kiln_asset_bytes(claim_->asset)); }
    // Empty if it has none.
    std::string problem() const {
        const char* text = kiln_asset_problem(claim_->asset);
        return text != nullptr ? text : "";
    }

private:
    friend class Runtime;

    struct Claim : std::enable_shared_from_this<Claim> {
        ~Claim() { kiln_asset_release(asset); }

        kiln_asset* asset = nullptr;
        Callback callback;
    };

    // With a copy, since the callback may drop the engine's last one.
    static void tell(void* user, kiln_asset* /*asset*/, kiln_event event) noexcept {
        Asset self;
        self.claim_ = static_cast<Claim*>(user)->shared_from_this();
        if (self.claim_->callback) self.claim_->callback(self, static_cast<Event>(event));
    }

    std::shared_ptr<Claim> claim_;
};

// Its functions throw a RuntimeError where the C ones fail.
class Runtime {
public:
    // The problem is empty when the service has been reached.
    using ConnectionCallback = std::function<void(const std::string& problem)>;

    Runtime() : runtime_(kiln_runtime_create(), kiln_runtime_destroy) {
        if (!runtime_) throw std::bad_alloc();
    }

    kiln_mount mount_pack(const std::string& folder, const std::string& name) {
        return checked(kiln_mount_pack(get(), folder.c_str(), name.c_str()));
    }
    kiln_mount mount_folder(const std::string& folder) {
        return checked(kiln_mount_folder(get(), folder.c_str()));
    }
    kiln_mount mount_service(const std::string& project_folder, const std::string& platform = {},
                             ConnectionCallback callback = {}) {
        return checked(kiln_mount_service(get(), project_folder.c_str(), platform.c_str(), tell,
                                          keep(std::move(callback))));
    }
    kiln_mount mount_remote_service(const std::string& address, const std::string& key_file,
                                    const std::string& platform = {}, ConnectionCallback callback = {}) {
        return checked(kiln_mount_remote_service(get(), address.c_str(), key_file.c_str(), platform.c_str(),
                                                 tell, keep(std::move(callback))));
    }
    void unmount(kiln_mount mount) { checked(kiln_unmount(get(), mount)); }

    void bind(const std::string& placeholder, const std::string& value) {
        checked(kiln_bind(get(), placeholder.c_str(), value.c_str()));
    }
    void set_prefetch(bool prefetches) { checked(kiln_set_prefetch(get(), prefetches)); }

    [[nodiscard]] Asset load(const std::string& name, Asset::Callback callback = {}) {
        Asset asset;
        asset.claim_ = std::make_shared<Asset::Claim>();
        asset.claim_->callback = std::move(callback);
        asset.claim_->asset = checked(kiln_load(get(), name.c_str(), Asset::tell, asset.claim_.get()));
        return asset;
    }

    void poll(std::chrono::duration<std::uint32_t, std::milli> timeout = {}) {
        checked(kiln_poll(get(), timeout.count()));
    }
    std::size_t pending() const { return kiln_pending(get()); }
    // Polls until nothing is pending.
    void finish() {
        while (pending() > 0) poll(std::chrono::hours(1));
    }

    kiln_runtime* get() const { return runtime_.get(); }

private:
    template <class T>
    T checked(T result) const {
        if (!result) throw RuntimeError(kiln_runtime_error(get()));
        return result;
    }

    void* keep(ConnectionCallback callback) {
        return callbacks_.emplace_back(std::make_unique<ConnectionCallback>(std::move(callback))).get();
    }

    static void tell(void* user, const char* problem) noexcept {
        const ConnectionCallback& callback = *static_cast<ConnectionCallback*>(user);
        if (callback) callback(problem != nullptr ? problem : "");
    }

    std::vector<std::unique_ptr<ConnectionCallback>> callbacks_;
    std::unique_ptr<kiln_runtime, decltype(&kiln_runtime_destroy)> runtime_;
};

}  // namespace kiln::runtime
