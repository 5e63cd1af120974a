#include "cli/common_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/io.hpp"
#include "servers/profile.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"

namespace tooltrace::cli {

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
    throw Error(fmt::format("--server must be {}", servers::kNames));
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
  return {trace::merge_environments(trace::Environment().to_note(), stated)};
}

}  // namespace tooltrace::cli
