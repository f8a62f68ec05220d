// Where a cache's server is and how to speak to it, from its URL, the settings and the user's environment.
#pragma once

#include "coordinator/project/preferences.hpp"

namespace kiln::cache {

// Text that is empty is not set.
struct Server {
    // Throws a UsageError.
    Server(const std::string& url, const project::Preferences& preferences);

    std::string label;  // The URL without its credentials and query
    std::string base;   // An object's URL is this, its path, and then `query`
    std::string query;

    std::string user;
    std::string password;
    std::string netrc;
    std::string signing;  // For S3: libcurl's CURLOPT_AWS_SIGV4
    std::vector<std::string> headers;

    std::vector<std::string> certificates;  // Files. With none, the system's
    std::string certificate_folder;
    std::string proxy;
    std::string no_proxy;
};

}  // namespace kiln::cache
