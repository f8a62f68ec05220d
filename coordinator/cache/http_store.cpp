#include "coordinator/cache/http_store.hpp"

#include "coordinator/cache/curl.hpp"

#include <openssl/ssl.h>

#include <thread>

namespace kiln::cache {
namespace {

using std::chrono::seconds;

// The server has stalled if, in this time, no request ends and all together move less than this.
constexpr seconds patience(3);
constexpr curl_off_t least_progress = 64 << 10;
// An upload can seem still for longer than a download, while the kernel sends what it has buffered.
constexpr seconds patience_with_one_upload(30);

}  // namespace

// The certificates to verify servers against, read once. libcurl would read them for each connection, at a
// tenth of a second each.
class HttpStore::Trust {
public:
    explicit Trust(const Server& server) : server_(server) {}

    static CURLcode give_to(CURL* /*easy*/, void* context, void* self) {
        auto& trust = *static_cast<Trust*>(self);
        std::call_once(trust.loaded_, [&] { trust.load(); });
        SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), trust.store_.get());
        return trust.has_any_ ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
    }

private:
    void load() {
        for (const std::string& file : server_.certificates)
            has_any_ = X509_STORE_load_file(store_.get(), file.c_str()) == 1 || has_any_;
        if (server_.certificates.empty())
            has_any_ = X509_STORE_load_file(store_.get(), curl().version_info(CURLVERSION_NOW)->cainfo) == 1;
        if (!server_.certificate_folder.empty())
            has_any_ =
                X509_STORE_load_path(store_.get(), server_.certificate_folder.c_str()) == 1 || has_any_;
        // As in curl, a studio's intermediate certificate will do.
        X509_STORE_set_flags(store_.get(), X509_V_FLAG_PARTIAL_CHAIN);
    }

    const Server& server_;
    std::once_flag loaded_;
    bool has_any_ = false;
    std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store_{X509_STORE_new(), X509_STORE_free};
};

// One request at a time. It has a multi handle so that the wait can be watched, and keeps its socket open.
class HttpStore::Connection {
public:
    Connection(const Server& server, Trust& trust) : server_(server) {
        set(CURLOPT_NOSIGNAL, 1L);
        // Otherwise, giving up waits for the name lookup.
        set(CURLOPT_QUICK_EXIT, 1L);
        set(CURLOPT_USERAGENT, "kiln/" KILN_VERSION);
        set(CURLOPT_ERRORBUFFER, error_.data());
        set(CURLOPT_BUFFERSIZE, 256L << 10);
        set(CURLOPT_WRITEFUNCTION, receive);
        set(CURLOPT_WRITEDATA, this);
        for (const CURLoption own_trust : {CURLOPT_CAINFO, CURLOPT_CAPATH})
            set(own_trust, static_cast<const char*>(nullptr));
        set(CURLOPT_SSL_CTX_FUNCTION, Trust::give_to);
        set(CURLOPT_SSL_CTX_DATA, &trust);
        for (const auto& [option, text] : {std::pair(CURLOPT_USERNAME, &server.user),
                                           {CURLOPT_PASSWORD, &server.password},
                                           {CURLOPT_NETRC_FILE, &server.netrc},
                                           {CURLOPT_AWS_SIGV4, &server.signing},

                                           {CURLOPT_PROXY, &server.proxy},
                                           {CURLOPT_NOPROXY, &server.no_proxy}}) {
            if (!text->empty()) set(option, text->c_str());
        }
        if (!server.netrc.empty() && server.password.empty()) set(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
    }

    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() { curl().multi_remove_handle(multi_.get(), easy_.get()); }

    void start(Method method, const ObjectName& name, std::string_view body) {
        max_size_ = name.max_size();
        error_.front() = '\0';
        set(CURLOPT_URL, (server_.base + name.path() + server_.query).c_str());
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
        set(CURLOPT_POSTFIELDS, body.data());
        if (method != Method::put) set(CURLOPT_HTTPGET, 1L);
        set(CURLOPT_NOBODY, method == Method::head ? 1L : 0L);
        set(CURLOPT_CUSTOMREQUEST, method == Method::put ? "PUT" : nullptr);

        headers_.reset();
        const auto add = [&](const std::string& header) {
            headers_.reset(curl().slist_append(headers_.release(), header.c_str()));
        };
        for (const std::string& header : server_.headers) add(header);
        if (method == Method::put) add("Content-Type: application/octet-stream");
        if (!server_.signing.empty()) add("x-amz-content-sha256: " + digest_of(body).hex());
        set(CURLOPT_HTTPHEADER, headers_.get());
        curl().multi_add_handle(multi_.get(), easy_.get());
    }

    // Waits a moment at most. Returns whether the request is over.
    bool advance() {
        constexpr int moment_ms = 50;
        int running = 0;
        curl().multi_poll(multi_.get(), nullptr, 0, moment_ms, nullptr);
        curl().multi_perform(multi_.get(), &running);
        return running == 0;
    }

    curl_off_t bytes_moved() const {
        return info<curl_off_t>(CURLINFO_SIZE_DOWNLOAD_T) + info<curl_off_t>(CURLINFO_SIZE_UPLOAD_T);
    }

    // The status and the body.
    std::pair<long, std::string> finish() {
        int queued = 0;
        const CURLMsg* message = curl().multi_info_read(multi_.get(), &queued);
        const CURLcode code = message != nullptr ? message->data.result : CURLE_FAILED_INIT;
        curl().multi_remove_handle(multi_.get(), easy_.get());
        if (code == CURLE_OK) return {info<long>(CURLINFO_RESPONSE_CODE), std::exchange(body_, {})};
        if (code == CURLE_WRITE_ERROR) throw Error("the server sent more than an object can hold");
        const char* reason = error_.front() != '\0' ? error_.data() : curl().easy_strerror(code);
        if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
            code == CURLE_PEER_FAILED_VERIFICATION)
            throw Outage("{}", reason);
        throw Error("{}", reason);
    }

private:
    template <class Value>
    void set(CURLoption option, Value value) {
        curl().easy_setopt(easy_.get(), option, value);
    }

    template <class Value>
    Value info(CURLINFO what) const {
        Value value{};
        curl().easy_getinfo(easy_.get(), what, &value);
        return value;
    }

    static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
        auto& connection = *static_cast<Connection*>(self);
        if (connection.body_.size() + size > connection.max_size_) return 0;
        connection.body_.append(bytes, size);
        return size;
    }

    const Server& server_;
    std::array<char, CURL_ERROR_SIZE> error_{};
    std::string body_;
    std::size_t max_size_ = 0;
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl().slist_free_all};
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl().multi_init(), curl().multi_cleanup};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl().easy_init(), curl().easy_cleanup};
};

HttpStore::HttpStore(Server server) : server_(std::move(server)), trust_(std::make_unique<Trust>(server_)) {
    curl().global_init(CURL_GLOBAL_DEFAULT);
}

HttpStore::~HttpStore() = default;

std::optional<std::string> HttpStore::get(const ObjectName& name) {
    return request(Method::get, name);
}

bool HttpStore::has(const ObjectName& name) {
    return request(Method::head, name).has_value();
}

void HttpStore::put(const ObjectName& name, std::string_view bytes) {
    request(Method::put, name, bytes);
}

std::pair<long, std::string> HttpStore::exchange(Method method, const ObjectName& name,
                                                 std::string_view body) {
    std::unique_ptr<Connection> connection;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
    }
    if (!connection) connection = std::make_unique<Connection>(server_, *trust_);
    connection->start(method, name, body);
    wait_for(*connection, method);
    std::pair<long, std::string> reply = connection->finish();
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
    return reply;
}

std::optional<std::string> HttpStore::request(Method method, const ObjectName& name, std::string_view body) {
    const Clock::time_point start = Clock::now();
    auto [status, reply] = exchange(method, name, body);
    // S3 gives these now and then by design, and asks to be tried again.
    if ((status == 500 || status == 503) && Clock::now() - start < seconds(1)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        std::tie(status, reply) = exchange(method, name, body);
    }
    if (status / 100 == 2) return std::move(reply);
    if (status == 404 && method != Method::put && reply.find("<Code>NoSuchBucket<") == std::string::npos)
        return std::nullopt;
    const char* hint = status == 401 || status == 403              ? "; check your credentials"
                       : status == 404 && !server_.signing.empty() ? "; there is no such bucket"
                       : status == 413
                           ? "; it must take files of 5 MiB, as with nginx's client_max_body_size 0"
                       : status / 100 == 3 ? "; give the URL that it redirects to"
                                           : "";
    throw Error("the server answered {} to a {}{}", status, method == Method::put ? "PUT" : "GET", hint);
}

void HttpStore::wait_for(Connection& connection, Method method) {
    const unsigned outages = outages_;
    const Clock::time_point start = Clock::now();
    Clock::time_point moved_at = start;
    for (curl_off_t moved = 0; !connection.advance();) {
        const Clock::time_point now = Clock::now();
        if (const curl_off_t more = connection.bytes_moved() - moved; more > 0) {
            moved += more;
            moved_at = now;
            const curl_off_t before = bytes_moved_.fetch_add(more);
            if ((before + more) / least_progress > before / least_progress) last_progress_ = now;
        }
        const bool is_still = now - moved_at > (method == Method::put ? patience_with_one_upload : patience);
        if (outages_ != outages || is_still || now - std::max(start, last_progress_.load()) > patience)
            throw Outage("the server has not answered for {} s", patience.count());
    }
    last_progress_ = Clock::now();
}

}  // namespace kiln::cache
