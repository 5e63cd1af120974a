#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gateway/log.hpp"
#include "net/server.hpp"

namespace tooltrace::gateway {

struct Options {
  std::string upstream;
  net::ServerOptions server;
  std::filesystem::path store;
  /// If set, the upstream gets this key, or none if it is empty, in place of the client's.
  std::optional<std::string> api_key;
  std::string ca_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  /// Overrides the server's fingerprint.
  std::string server_name;
  Log::Sink log;
};

}  // namespace tooltrace::gateway
