#include "diagnosis/launch_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "servers/version.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

struct Flag {
  std::string_view server;
  std::string_view name;
  /// How its value must start. Empty if it takes none.
  std::string_view value;
  std::string_view advice;
};

constexpr auto kNeeded = std::to_array<Flag>({
    {"vllm", "enable-auto-tool-choice", "", "--enable-auto-tool-choice"},
    {"vllm", "tool-call-parser", "deepseek-v", "--tool-call-parser deepseek_v4"},
    {"vllm", "reasoning-parser", "deepseek-", "--reasoning-parser deepseek_v4"},
    {"sglang", "tool-call-parser", "deepseekv", "--tool-call-parser deepseekv4"},
    {"sglang", "reasoning-parser", "deepseek-", "--reasoning-parser deepseek-v4"},
});

struct Novelty {
  std::string_view server;
  std::string_view words;
  std::string_view since;
};

constexpr auto kNovelties =
    std::to_array<Novelty>({{"vllm", "deepseek_v4", "0.20.0"}, {"vllm", "--enable-scale-out", "0.30.0"}});

/// Flags are stated with either separator, and in logs as `name='value'`.
std::string plain(std::string_view flags) {
  std::string text = lower(flags);
  std::ranges::replace(text, '_', '-');
  std::erase_if(text, [](char c) { return contains("'\"[]", {&c, 1}); });
  std::ranges::replace_if(text, [](char c) { return c == '=' || c == ':' || c == ',' || is_space(c); }, ' ');
  return text;
}

bool has(std::string_view flags, const Flag& flag) {
  const std::size_t at = flags.find(flag.name);
  if (at == std::string_view::npos) return false;
  const std::string_view value = trim(flags.substr(at + flag.name.size()));
  return (value.starts_with(flag.value) || value.starts_with("auto")) && !value.starts_with("false");
}

}  // namespace

Findings check_launch_flags(const trace::Environment& environment) {
  Findings findings;
  if (is_blank(environment.launch_flags)) return findings;
  const std::string flags = plain(environment.launch_flags);
  const auto note = [&](Code code, std::string summary) {
    findings.push_back(
        warning(code, Boundary::request, std::move(summary)).show("launch flags", environment.launch_flags));
  };
  std::vector<std::string_view> missing;
  for (const Flag& flag : kNeeded) {
    if (flag.server == environment.server && !has(flags, flag)) missing.push_back(flag.advice);
  }
  if (!missing.empty())
    note(Code::flag_missing,
         fmt::format("The launch flags, as far as they are stated, lack {}.", fmt::join(missing, " ")));
  if (environment.server == "llama.cpp" && contains(flags, "--skip-chat-parsing"))
    note(Code::flag_missing, "The server was started with --skip-chat-parsing, which turns its parser off.");
  const std::optional<servers::Version> version = servers::parse_version(environment.server_version);
  for (const Novelty& novelty : kNovelties) {
    if (novelty.server == environment.server && version && version < servers::parse_version(novelty.since) &&
        contains(flags, plain(novelty.words))) {
      note(Code::flag_too_new,
           fmt::format(
               "{} came with {} {}, and the server calls itself {}. Only a build with back-ported changes has it.",
               novelty.words, novelty.server, novelty.since, abridge(environment.server_version, 40)));
    }
  }
  return findings;
}

}  // namespace tooltrace::diagnosis
