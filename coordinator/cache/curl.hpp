// libcurl, loaded when it is first used. With the thirty libraries that it brings, linking it would double
// the time that every command takes to start.
#pragma once

#include <curl/curl.h>

namespace kiln::cache {

class Curl {
    static void* find(const char* name);

public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define KILN_CURL_FUNCTION(name) \
    decltype(&curl_##name) const name = reinterpret_cast<decltype(&curl_##name)>(find("curl_" #name))
    KILN_CURL_FUNCTION(easy_cleanup);
    KILN_CURL_FUNCTION(easy_escape);
    KILN_CURL_FUNCTION(easy_getinfo);
    KILN_CURL_FUNCTION(easy_init);
    KILN_CURL_FUNCTION(easy_setopt);
    KILN_CURL_FUNCTION(easy_strerror);
    KILN_CURL_FUNCTION(easy_unescape);
    KILN_CURL_FUNCTION(free);
    KILN_CURL_FUNCTION(global_init);
    KILN_CURL_FUNCTION(multi_add_handle);
    KILN_CURL_FUNCTION(multi_cleanup);
    KILN_CURL_FUNCTION(multi_info_read);
    KILN_CURL_FUNCTION(multi_init);
    KILN_CURL_FUNCTION(multi_perform);
    KILN_CURL_FUNCTION(multi_poll);
    KILN_CURL_FUNCTION(multi_remove_handle);
    KILN_CURL_FUNCTION(slist_append);
    KILN_CURL_FUNCTION(slist_free_all);
    KILN_CURL_FUNCTION(url);
    KILN_CURL_FUNCTION(url_cleanup);
    KILN_CURL_FUNCTION(url_get);
    KILN_CURL_FUNCTION(url_set);
    KILN_CURL_FUNCTION(url_strerror);
    KILN_CURL_FUNCTION(version_info);
#undef KILN_CURL_FUNCTION
};

// Throws an Error if the library cannot be loaded.
const Curl& curl();

}  // namespace kiln::cache
