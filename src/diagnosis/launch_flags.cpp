#include "diagnosis/launch_flags.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dsml/model_names.hpp"
#include "servers/version.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

/// Each writes its calls in markup of its own. Those before V3.2 do not write DSML.
enum class Generation : std::uint8_t { v32, v4, v41, earlier };

constexpr std::array<std::string_view, 3> kGenerationNames = {"V3.2", "V4", "V4.1"};

struct ParserFlag {
  std::string_view server;
  std::string_view name;
  /// For V3.2, V4 and V4.1.
  std::array<std::string_view, 3> values;
  /// Without the flag, the server picks the value by the model's architecture.
  bool has_default = false;
};

constexpr auto kParserFlags = std::to_array<ParserFlag>({
    {"vllm", "tool-call-parser", {"deepseek_v32", "deepseek_v4", "deepseek_v41"}},
    {"vllm", "reasoning-parser", {"deepseek_v3", "deepseek_v4", "deepseek_v41"}},
    {"vllm", "tokenizer-mode", {"deepseek_v32", "deepseek_v4", "deepseek_v41"}, true},
    {"sglang", "tool-call-parser", {"deepseekv32", "deepseekv4", "deepseekv41"}},
    {"sglang", "reasoning-parser", {"deepseek-v3", "deepseek-v4", "deepseek-v41"}},
});

struct Novelty {
  std::string_view server;
  std::string_view words;
  std::string_view since;
};

constexpr auto kNovelties =
    std::to_array<Novelty>({{"vllm", "deepseek_v4", "0.20.0"}, {"vllm", "--enable-scale-out", "0.30.0"}});

/// Flags are stated with either separator, and in logs as `name='value'`.
std::string plain_flags(std::string_view flags) {
  std::string text = lower(flags);
  std::ranges::replace(text, '_', '-');
  std::ranges::replace_if(text, [](char c) { return contains("=:,'\"[](){}\\", {&c, 1}) || is_space(c); }, ' ');
  return text;
}

std::optional<Generation> generation_in(std::string_view name) {
  static const LazyRE2 kEarlier = {R"(deepseek-?(v3|v31|r1)\b)"};
  const dsml::Dialect* const dialect = contains(lower(name), "deepseek") ? dsml::dialect_of_model(name) : nullptr;
  if (dialect == nullptr)
    return RE2::PartialMatch(plain_flags(name), *kEarlier) ? std::optional(Generation::earlier) : std::nullopt;
  if (dialect->wrapper == dsml::Wrapper::function_calls) return Generation::v32;
  return dialect->wrapper == dsml::Wrapper::tool_calls ? Generation::v4 : Generation::v41;
}

class StatedFlags {
 public:
  explicit StatedFlags(std::string_view flags) {
    const std::string text = plain_flags(flags);
    for (const std::string_view word : split(text, ' ')) {
      if (!word.empty()) words_.emplace_back(word);
    }
  }

  /// The word after the flag, or "" at the end. Of a repeated flag the last counts, as it does for the servers.
  [[nodiscard]] std::optional<std::string_view> value_of(std::string_view name) const {
    for (std::size_t index = words_.size(); index-- > 0;) {
      if (!words_[index].ends_with(name)) continue;
      if (words_[index].ends_with(fmt::format("no-{}", name))) return "false";
      return index + 1 < words_.size() ? std::string_view(words_[index + 1]) : "";
    }
    return std::nullopt;
  }

  /// That of the weights that are loaded. The name under which they are served may be an alias.
  [[nodiscard]] std::optional<Generation> model() const {
    bool is_another_name = false;
    for (const std::string& word : words_) {
      if (const auto generation = generation_in(word); generation && !is_another_name) return generation;
      const bool takes_name = word.ends_with("parser") || word.ends_with("mode") || word.ends_with("model-name");
      is_another_name = takes_name || (is_another_name && generation_in(word) && !contains(word, "/"));
    }
    return std::nullopt;
  }

 private:
  std::vector<std::string> words_;
};

/// Where nothing names the model, the tool parser is believed if it reads DSML, and the other flags must agree with it.
Generation generation_of(const trace::Environment& environment, const StatedFlags& flags,
                         std::string_view asked_model) {
  for (const auto& named : {flags.model(), generation_in(environment.model), generation_in(asked_model)}) {
    if (named) return *named;
  }
  const std::optional<Generation> parsed = generation_in(flags.value_of("tool-call-parser").value_or(""));
  return parsed == Generation::earlier ? Generation::v4 : parsed.value_or(Generation::v4);
}

/// In vLLM 0.20, the reasoning parser deepseek_v4 is another name for deepseek_v3.
bool is_same_parser(const trace::Environment& environment, const ParserFlag& flag, std::string_view value) {
  const std::optional<servers::Version> version = servers::parse_version(environment.server_version);
  return flag.server == "vllm" && flag.name == "reasoning-parser" &&
         (value == "deepseek-v3" || value == "deepseek-v4") && version && *version < servers::Version{0, 21, 0};
}

/// Empty if nothing is missing.
std::string describe_missing_flags(const trace::Environment& environment, std::string_view asked_model) {
  const StatedFlags flags(environment.launch_flags);
  const Generation generation = generation_of(environment, flags, asked_model);
  std::vector<std::string> missing;
  std::vector<std::string_view> unfit;
  if (environment.server == "vllm" && flags.value_of("enable-auto-tool-choice").value_or("false") == "false")
    missing.emplace_back("--enable-auto-tool-choice");
  for (const ParserFlag& flag : kParserFlags) {
    if (flag.server != environment.server) continue;
    const std::string_view value = flags.value_of(flag.name).value_or("");
    const bool is_stated = !value.empty() && !value.starts_with('-') && value != "none";
    if (generation == Generation::earlier) {
      if (!is_stated && !flag.has_default) missing.push_back(fmt::format("--{}", flag.name));
      continue;
    }
    const std::string_view needed = flag.values.at(static_cast<std::size_t>(generation));
    if (value == plain_flags(needed) || value == "auto" || is_same_parser(environment, flag, value) ||
        (flag.has_default && !value.starts_with("deepseek")))
      continue;
    missing.push_back(fmt::format("--{} {}", flag.name, needed));
    if (is_stated) unfit.push_back(flag.name);
  }
  if (missing.empty()) return "";
  std::string text = fmt::format("The launch flags, as far as they are stated, lack {}.", fmt::join(missing, " "));
  if (!unfit.empty())
    text += fmt::format(" What they give for --{} is not made for DeepSeek {}.", fmt::join(unfit, " and --"),
                        kGenerationNames.at(static_cast<std::size_t>(generation)));
  return text;
}

}  // namespace

Findings check_launch_flags(const trace::Environment& environment, std::string_view asked_model) {
  Findings findings;
  if (is_blank(environment.launch_flags)) return findings;
  const std::string flags = plain_flags(environment.launch_flags);
  const auto note = [&](Code code, std::string summary) {
    findings.push_back(
        warning(code, Boundary::request, std::move(summary)).show("launch flags", environment.launch_flags));
  };
  if (std::string missing = describe_missing_flags(environment, asked_model); !missing.empty())
    note(Code::flag_missing, std::move(missing));
  if (environment.server == "llama.cpp" && contains(flags, "--skip-chat-parsing"))
    note(Code::flag_missing, "The server was started with --skip-chat-parsing, which turns its parser off.");
  const std::optional<servers::Version> version = servers::parse_version(environment.server_version);
  for (const Novelty& novelty : kNovelties) {
    if (novelty.server == environment.server && version && version < servers::parse_version(novelty.since) &&
        contains(flags, plain_flags(novelty.words))) {
      note(Code::flag_too_new,
           fmt::format(
               "{} came with {} {}, and the server calls itself {}. Only a build with back-ported changes has it.",
               novelty.words, novelty.server, novelty.since, abridge(environment.server_version, 40)));
    }
  }
  return findings;
}

}  // namespace tooltrace::diagnosis
