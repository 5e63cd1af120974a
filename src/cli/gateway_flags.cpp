#include "cli/gateway_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/io.hpp"
#include "gateway/upstream.hpp"
#include "servers/profile.hpp"
#include "support/environment.hpp"
#include "trace/format.hpp"

namespace tooltrace::cli {
namespace {

constexpr std::int64_t kMostThreads = 1024;
constexpr std::int64_t kLongestIdleSeconds = 86'400;

}  // namespace

std::string read_key(const std::string& variable) {
  std::string key(trim(environment_variable(variable)));
  if (key.empty()) {
    // Someone may have given the key itself, so only what looks like a variable's name is repeated.
    const bool is_name =
        std::ranges::all_of(variable, [](char c) { return (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_'; });
    throw Error(fmt::format("--api-key-env takes the name of a variable that holds the key, and {} is not set",
                            is_name ? variable : "that one"));
  }
  if (std::ranges::any_of(key, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw Error(fmt::format("the key in {} has white space or a character that cannot be part of a key", variable));
  }
  return key;
}

std::string read_token(const std::string& variable) {
  constexpr std::size_t kShortestToken = 16;
  std::string token(trim(environment_variable(variable)));
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || contains("-_.~+/=", {&c, 1}); };
  if (!token.empty() && (token.size() < kShortestToken || !std::ranges::all_of(token, is_plain)))
    throw Error(fmt::format("{} must have 16 or more letters, digits or -_.~+/=. Make one with: openssl rand -hex 24",
                            variable));
  return token;
}

void require_known_server(const std::string& name) {
  if (!name.empty() && servers::find_profile(name) == nullptr)
    throw Error("--server must be deepseek, vllm, sglang, llama.cpp, ollama or openrouter");
}

void require_certificates(const std::string& path) {
  if (!path.empty() && !contains(read_text_file(path), "CERTIFICATE-----"))
    throw Error(fmt::format("{}: it holds no PEM certificate", path));
}

Option environment_option(std::vector<std::string>& files) {
  return {"--environment", &files, "FILE",
          "JSON that says what runs there: the line of tooltrace artifact, launch_flags and the like"};
}

std::vector<trace::Note> read_environment(const std::vector<std::string>& files) {
  std::vector<trace::Note> stated;
  for (const std::string& path : files) {
    const std::size_t before = stated.size();
    read_json_file(path, [&](json::Value line) {
      if (!line.is_object() || (line["type"].exists() && !line["type"].is("environment")))
        throw Error(R"(an environment is JSON such as {"launch_flags": "--tool-call-parser deepseek_v4"})");
      stated.push_back({trace::Note::Kind::environment, trace::on_one_line(line)});
    });
    if (stated.size() == before) throw Error(fmt::format("{}: it holds no environment", path));
  }
  if (stated.empty()) return {};
  return {trace::merge_environments({trace::Note::Kind::environment, R"({"type":"environment"})"}, stated)};
}

std::vector<Option> GatewayFlags::options() {
  return {
      {"--upstream", &options_.upstream, "URL", "The server's base URL, with or without /v1"},
      {"--listen", &options_.server.listen, "HOST:PORT",
       fmt::format("Where to listen (default: {})", options_.server.listen)},
      store_.option(),
      {"--api-key-env", &api_key_variable_, "NAME", "Send the key in this variable in place of the client's"},
      {"--server", &options_.server_name, "NAME",
       "What the upstream is: deepseek, vllm, sglang, llama.cpp, ollama or openrouter"},
      {"--fix", &options_.mending.fix, "",
       "Restore reasoning that the client dropped, put it in the server's field, and make other repairs that lose "
       "nothing"},
      {"--recover-calls", &options_.mending.recover_calls, "",
       "Turn complete DSML that the server left in its text into calls"},
      {"--raw", &raw_, "auto|off",
       fmt::format("Capture the raw completion and the prompt where the server can give them (default: {})", raw_)},
      {"--native", &native_, "",
       "Render the prompt and parse the completion here, and use only the server's plain completion endpoint"},
      dialect_option(dialect_),
      environment_option(environment_files_),
      {"--ca-file", &options_.ca_file, "FILE", "Trust the certificates in this PEM file"},
      {"--allow-host", &options_.allowed_hosts, "NAME", "Accept this name in the Host header (repeatable)"},
      {"--allow-origin", &options_.allowed_origins, "ORIGIN",
       "Accept requests from web pages at this origin (repeatable)"},
      {"--idle-timeout", &idle_seconds_, "SECONDS",
       fmt::format("How long either side may be silent (default: {})", idle_seconds_)},
      {"--threads", &threads_, "N", "Threads that relay (default: one for each core)"},
  };
}

void GatewayFlags::assume_usual_key_variable() {
  if (!api_key_variable_.empty() || options_.upstream.empty()) return;
  if (gateway::Upstream(options_.upstream, options_.server_name == "deepseek").known_as() != "deepseek") return;
  if (!is_blank(environment_variable("DEEPSEEK_API_KEY"))) {
    api_key_variable_ = "DEEPSEEK_API_KEY";
  } else if (options_.server_name.empty()) {
    throw Error("hosted DeepSeek needs a key: set DEEPSEEK_API_KEY, or name another variable with --api-key-env");
  }
}

gateway::Options GatewayFlags::resolve() const {
  if (options_.upstream.empty()) throw Error("--upstream is required, such as --upstream http://127.0.0.1:8000");
  if (threads_ < 0 || threads_ > kMostThreads) throw Error("--threads must be from 1 to 1024");
  if (idle_seconds_ < 1 || idle_seconds_ > kLongestIdleSeconds)
    throw Error("--idle-timeout must be from 1 to 86400 seconds");
  require_certificates(options_.ca_file);
  require_known_server(options_.server_name);
  if (raw_ != "auto" && raw_ != "off") throw Error("--raw must be auto or off");
  const dsml::Dialect& dialect = dsml::dialect_named(dialect_);
  gateway::Options options = options_;
  options.captures_raw = raw_ == "auto";
  if (native_) options.native = &dialect;
  options.store = store_.location();
  options.environment = read_environment(environment_files_);
  options.server.threads = static_cast<std::size_t>(threads_);
  options.server.idle_timeout = std::chrono::seconds(idle_seconds_);
  if (!api_key_variable_.empty()) options.api_key = read_key(api_key_variable_);
  return options;
}

}  // namespace tooltrace::cli
