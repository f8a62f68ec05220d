#include "coordinator/cache/server.hpp"

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "coordinator/cache/curl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

namespace kiln::cache {
namespace {

class Url {
public:
    // The message must not repeat the text, which may hold a password.
    Url(const std::string& text, std::string_view what) {
        if (const CURLUcode code =
                curl().url_set(parts_.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME))
            throw UsageError("{} is not a valid URL: {}", what, curl().url_strerror(code));
    }

    std::string operator[](CURLUPart part) const {
        char* raw = nullptr;
        curl().url_get(parts_.get(), part, &raw,
                       part == CURLUPART_USER || part == CURLUPART_PASSWORD ? CURLU_URLDECODE : 0);
        const std::unique_ptr<char, decltype(&curl_free)> text(raw, curl().free);
        return text ? text.get() : "";
    }

    std::string authority() const {
        const std::string port = (*this)[CURLUPART_PORT];
        return (*this)[CURLUPART_HOST] + (port.empty() ? "" : ":" + port);
    }

    // Ends in a slash.
    std::string folder() const {
        const std::string path = (*this)[CURLUPART_PATH];
        return authority() + (path.ends_with('/') ? path : path + '/');
    }

    std::string web_folder(std::string_view what) const {
        const std::string scheme = (*this)[CURLUPART_SCHEME];
        if (scheme != "http" && scheme != "https") throw UsageError("{} cannot be a {}:// URL", what, scheme);
        // Most likely the end of a password that has a slash in it.
        if (folder().find('@') != std::string::npos ||
            ((*this)[CURLUPART_QUERY] + (*this)[CURLUPART_FRAGMENT]).find('@') != std::string::npos)
            throw UsageError(
                "{} has an '@' after its host; write special characters in a password as %2F and the like",
                what);
        return scheme + "://" + folder();
    }

private:
    std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts_{curl().url(), curl().url_cleanup};
};

// As S3 signs it: all but letters, digits, "-._~" and slashes escaped.
std::string escaped_for_s3(const std::string& path) {
    const std::unique_ptr<char, decltype(&curl_free)> plain(
        curl().easy_unescape(nullptr, path.c_str(), 0, nullptr), curl().free);
    std::vector<std::string> parts;
    for (const std::string_view part : split(plain.get(), '/')) {
        const std::unique_ptr<char, decltype(&curl_free)> escaped(
            curl().easy_escape(nullptr, std::string(part).c_str(), 0), curl().free);
        parts.emplace_back(escaped.get());
    }
    return fmt::format("{}", fmt::join(parts, "/"));
}

// The first that is set.
std::string variable(std::initializer_list<std::string_view> names, std::string otherwise = {}) {
    for (const std::string_view name : names) {
        std::string value = user_variable(name).value_or("");
        // As $(cat FILE) leaves it from a file with CRLF.
        if (value.ends_with('\r')) value.pop_back();
        if (value.find_first_of("\r\n") != std::string::npos)
            throw UsageError("${} has a line break in it", name);
        if (!value.empty()) return value;
    }
    return otherwise;
}

}  // namespace

Server::Server(const std::string& url, const project::Preferences& preferences) {
    const Url parts(url, "the shared cache");
    label = parts[CURLUPART_SCHEME] + "://" + parts.folder();
    label.pop_back();
    if (parts[CURLUPART_SCHEME] == "s3") {
        const std::string region =
            preferences.s3_region.value_or(variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1"));
        const std::string endpoint = preferences.s3_endpoint.value_or(variable(
            {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, fmt::format("https://s3.{}.amazonaws.com", region)));
        base =
            Url(endpoint, "the S3 endpoint").web_folder("the S3 endpoint") + escaped_for_s3(parts.folder());
        user = variable({"AWS_ACCESS_KEY_ID"});
        password = variable({"AWS_SECRET_ACCESS_KEY"});
        // Without credentials, the bucket may be public.
        if (!user.empty()) signing = fmt::format("aws:amz:{}:s3", region);
        if (const std::string token = variable({"AWS_SESSION_TOKEN"}); !token.empty())
            headers.push_back("x-amz-security-token: " + token);
    } else {
        base = parts.web_folder("the shared cache");
        if (!parts[CURLUPART_QUERY].empty()) query = '?' + parts[CURLUPART_QUERY];
        user = variable({"KILN_CACHE_USER"}, parts[CURLUPART_USER]);
        password = variable({"KILN_CACHE_PASSWORD"}, parts[CURLUPART_PASSWORD]);
        netrc = variable({"NETRC"}, variable({"HOME"}) + "/.netrc");
        if (const std::string token = variable({"KILN_CACHE_TOKEN"}); !token.empty())
            headers.push_back("Authorization: Bearer " + token);
    }
    // libcurl would look for some of these itself, but a build hides the environment from its plugins.
    for (const std::string_view name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE"}) {
        const std::string file = variable({name});
        if (!file.empty() && std::ranges::count(certificates, file) == 0) certificates.push_back(file);
    }
    if (preferences.certificates) certificates = {*preferences.certificates};
    certificate_folder = variable({"SSL_CERT_DIR"});
    proxy = base.starts_with("https") ? variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
                                      : variable({"http_proxy", "all_proxy", "ALL_PROXY"});
    no_proxy = variable({"no_proxy", "NO_PROXY"});
}

}  // namespace kiln::cache
