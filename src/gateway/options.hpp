#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dsml/dialect.hpp"
#include "gateway/admission.hpp"
#include "gateway/log.hpp"
#include "gateway/pruner.hpp"
#include "net/server.hpp"
#include "repair/answer_repairer.hpp"
#include "trace/line.hpp"

namespace tooltrace::gateway {

struct Options {
  std::string upstream;
  net::ServerOptions server;
  store::Location store;
  Retention retention;
  /// If set, the upstream gets this key, or none if it is empty, in place of the client's.
  std::optional<std::string> api_key;
  std::string ca_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;
  /// Overrides the server's fingerprint.
  std::string server_name;
  repair::Mending mending;
  bool captures_raw = false;
  /// The gateway does the serving itself.
  bool native = false;
  /// For `native`. If it is null, the model's name decides.
  const dsml::Dialect* dialect = nullptr;
  std::string token;
  TokenRule token_rule = TokenRule::optional;
  /// Beyond loopback, a gateway needs either this or a token. One that holds a key needs the token.
  bool upstream_checks_keys = false;
  /// Calls to a model beyond this many are refused.
  std::optional<std::int64_t> most_requests;
  /// `environment` lines that the user states.
  std::vector<trace::Note> environment;
  /// Answers the routes under /_tooltrace/ that are not the gateway's own. It has a thread to itself, and may be slow.
  std::function<net::Response(const net::Request&)> pages;
  Log::Sink log;
  bool logs_json = false;
  /// Also gets each refusal and each failure to record.
  Log::Sink trouble_log;
};

}  // namespace tooltrace::gateway
