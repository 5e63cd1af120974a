#include "cli/target_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "cli/common_flags.hpp"
#include "cli/io.hpp"
#include "gateway/upstream.hpp"
#include "servers/profile.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace tooltrace::cli {
namespace {

constexpr std::int64_t kLongestTimeout = 86'400;

/// One value is for every server.
std::string value_for(const std::vector<std::string>& values, std::size_t index) {
  return values.empty() ? "" : values[std::min(index, values.size() - 1)];
}

std::string usual_key_variable(const std::string& url) {
  const std::string_view host = gateway::Upstream(url).known_as();
  if (host.empty()) return "";
  return host == "deepseek" ? "DEEPSEEK_API_KEY" : "OPENROUTER_API_KEY";
}

std::optional<bool> on_or_off(std::string_view flag, const std::string& value) {
  if (!value.empty() && value != "on" && value != "off") throw Error(fmt::format("{} must be on or off", flag));
  return value.empty() ? std::nullopt : std::optional(value == "on");
}

}  // namespace

std::vector<Option> TargetFlags::options() {
  return {
      {"--api-key-env", &key_variables_, "NAME",
       "The variable that holds the key. With two servers: A,B, and - for none"},
      {"--server", &servers_, "NAME", fmt::format("What the server is, if it is not recognised: {}", servers::kNames)},
      environment_option(environment_files_),
      {"--ca-file", &ca_file_, "FILE", "Trust the certificates in this PEM file"},
      {"--timeout", &timeout_, "SECONDS", "How long the server may be silent (default: 120)"},
      store_.option()};
}

Option TargetFlags::model_option() {
  return {"--model", &models_, "NAME", "The model to ask for. With two servers: A,B"};
}

std::string TargetFlags::model(std::size_t index) const { return value_for(models_, index); }

std::string TargetFlags::server(std::size_t index) const {
  const std::string name = value_for(servers_, index);
  require_known_server(name);
  return name;
}

std::string TargetFlags::key_variable(const std::vector<std::string>& urls, std::size_t index) const {
  std::string usual = usual_key_variable(urls.at(index));
  if (key_variables_.empty()) return usual;
  // One key beside a hosted API is that API's, and must not go to the other server.
  const auto is_hosted = [](const std::string& url) { return !usual_key_variable(url).empty(); };
  if (key_variables_.size() == 1 && urls.size() > 1 && std::ranges::any_of(urls, is_hosted)) {
    const bool is_first_hosted =
        std::ranges::find_if(urls, is_hosted) - urls.begin() == static_cast<std::ptrdiff_t>(index);
    if (!is_first_hosted && usual != usual_key_variable(*std::ranges::find_if(urls, is_hosted))) return usual;
  }
  const std::string name = value_for(key_variables_, index);
  const auto is_elsewhere = [&](const std::string& url) {
    return gateway::Upstream(url).host() != gateway::Upstream(urls[0]).host();
  };
  if (key_variables_.size() == 1 && name != "-" && usual.empty() && std::ranges::any_of(urls, is_elsewhere))
    throw Error("the servers are on two hosts, so say which gets the key: --api-key-env NAME,- or -,NAME or NAME,NAME");
  return name == "-" ? "" : name;
}

gateway::Options TargetFlags::resolve(const std::vector<std::string>& urls, std::size_t index) const {
  if (timeout_ < 1 || timeout_ > kLongestTimeout) throw Error("--timeout must be from 1 to 86400 seconds");
  if (std::max({key_variables_.size(), servers_.size(), models_.size(), environment_files_.size()}) > urls.size())
    throw Error("--api-key-env, --server, --model and --environment take one value, or one for each server");
  require_certificates(ca_file_);
  gateway::Options options{.upstream = urls.at(index),
                           .server = {.idle_timeout = std::chrono::seconds(timeout_)},
                           .store = store_.location(),
                           .api_key = "",
                           .ca_file = ca_file_,
                           .server_name = server(index),
                           .captures_raw = true};
  if (const std::string variable = key_variable(urls, index); !variable.empty()) {
    if (key_variables_.empty() && is_blank(environment_variable(variable)))
      throw Error(fmt::format("{} needs a key: set {}, or name another variable with --api-key-env",
                              gateway::Upstream(urls[index]).host(), variable));
    options.api_key = read_key(variable);
  }
  if (!environment_files_.empty()) options.environment = read_environment({value_for(environment_files_, index)});
  options.trouble_log = [](std::string_view line) { tell(line); };
  return options;
}

std::string TargetFlags::upstream_for(const experiment::Recording& recording, std::int64_t number,
                                      const std::string& asked) {
  if (!asked.empty()) return asked;
  if (recording.is_own()) return experiment::base_url_of(recording.exchange(number));
  throw Error(
      "name the server with --upstream URL. A trace from a file never chooses where a request or a key is sent");
}

std::vector<Option> VariationFlags::options() {
  return {{"--stream", &stream_, "on|off", "Ask for a stream, or not", true},
          {"--tool-choice", &tool_choice_, "CHOICE", "auto, required, none or a tool's name", true},
          {"--thinking", &thinking_, "on|off", "Switch thinking, in the server's own way", true},
          {"--max-tokens", &max_tokens_, "N", "The output limit", true}};
}

experiment::Variation VariationFlags::resolve() const {
  if (max_tokens_ == 0 || max_tokens_ < -1) throw Error("--max-tokens must be 1 or more");
  return {.stream = on_or_off("--stream", stream_),
          .thinking = on_or_off("--thinking", thinking_),
          .tool_choice = tool_choice_,
          .max_tokens = max_tokens_ > 0 ? std::optional(max_tokens_) : std::nullopt};
}

Protocol protocol_from(const std::string& name) {
  const std::optional<Protocol> protocol = protocol::protocol_named(lower(name));
  if (!protocol) throw Error("--protocol must be chat, messages or responses");
  return *protocol;
}

}  // namespace tooltrace::cli
