#pragma once

#include <string>
#include <string_view>

#include "net/url.hpp"

namespace tooltrace::gateway {

/// The one server behind the gateway, and where a client's path leads on it.
class Upstream {
 public:
  /// `is_hosted_deepseek` says so where the host's name does not. Throws `Error`.
  explicit Upstream(const std::string& base_url, bool is_hosted_deepseek = false);

  /// `target` is the path and query that a client asked for. Either side may have `/v1` or lack it.
  [[nodiscard]] std::string url_for(std::string_view target) const;

  /// The base URL without credentials.
  [[nodiscard]] const std::string& shown() const { return shown_; }
  [[nodiscard]] const std::string& host() const { return url_.host; }
  /// The server's name, if the host's says it.
  [[nodiscard]] std::string_view known_as() const {
    if (is_hosted_deepseek_) return "deepseek";
    return url_.host == "openrouter.ai" ? "openrouter" : "";
  }

 private:
  [[nodiscard]] std::string path_for(std::string_view path) const;

  net::Url url_;
  std::string shown_;
  bool is_hosted_deepseek_;
  /// The base URL's path without `/v1`.
  std::string root_;
  bool base_has_v1_ = false;
  /// The root names a version of its own, such as `/beta` or `/api/v4`.
  bool root_is_versioned_ = false;
};

}  // namespace tooltrace::gateway
