#pragma once

#include <curl/curl.h>

#include "support/lazy_library.hpp"

#undef curl_easy_getinfo
#undef curl_easy_setopt
#undef curl_multi_setopt
#undef curl_share_setopt

namespace tooltrace::net {

// NOLINTBEGIN(readability-identifier-naming)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_easy_cleanup)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_easy_getinfo)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_easy_init)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_easy_pause)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_easy_setopt)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_easy_strerror)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_free)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_global_init)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_add_handle)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_cleanup)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_info_read)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_init)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_remove_handle)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_setopt)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_multi_socket_action)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_share_cleanup)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_share_init)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_share_setopt)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_url)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_url_cleanup)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_url_get)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_url_set)
LAZY_FUNCTION(TOOLTRACE_LIBCURL, curl_url_strerror)
// NOLINTEND(readability-identifier-naming)

}  // namespace tooltrace::net
