#include "experiment/conditions.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "json/write.hpp"
#include "protocol/request_reader.hpp"
#include "support/sha256.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

using json::Value;

constexpr std::size_t kDigestLength = 16;

constexpr auto kConditions = std::to_array<Condition>({{"model_revision", "model revision"},
                                                       {"template", "template or encoder"},
                                                       {"tokenizer", "tokenizer"},
                                                       {"runtime", "runtime build"},
                                                       {"flags", "parser and launch flags"},
                                                       {"sampling", "sampling"},
                                                       {"seed", "seed"},
                                                       {"context", "context"},
                                                       {"tools", "tool schemas"},
                                                       {"prompt", "prompt"},
                                                       {"rendered_prompt", "rendered prompt"}});

std::string short_digest(std::string_view text) { return text.empty() ? "" : sha256(text).substr(0, kDigestLength); }

/// Two servers cannot share a port, two artifacts cannot share a path, and a key says nothing.
std::string comparable_flags(const std::string& flags) {
  static const LazyRE2 kOwn = {
      R"((^|\s)(-m|-a|-hf|--model|--model-path|--served-model-name|--alias|--port|--host|--api-key|--hf-token|serve)[ =]+[^-\s]\S*)"};
  std::string text = flags;
  RE2::GlobalReplace(&text, *kOwn, "");
  replace_all(text, "=", " ");
  replace_all(text, " -", "\n-");
  std::vector<std::string_view> each = split(text, '\n');
  for (std::string_view& flag : each) flag = trim(flag);
  std::erase(each, "");
  std::ranges::sort(each);
  return each.empty() && !flags.empty() ? "(none)" : fmt::format("{}", fmt::join(each, " "));
}

std::string sampling_of(const std::string& request, Protocol protocol, Value defaults) {
  std::string text;
  const protocol::Cut cut = protocol::cut_request(protocol, request, 0);
  for (const std::string_view key : {"temperature", "top_k", "top_p", "min_p", "repeat_penalty"}) {
    const protocol::Cut::Part* const member = cut.member(key);
    const std::string_view value = member != nullptr ? member->value.in(request) : defaults[key].raw();
    if (!value.empty()) text += fmt::format("{}={} ", key, value.substr(0, 6));
  }
  return std::string(trim(text));
}

}  // namespace

std::span<const Condition> conditions() { return kConditions; }

std::string conditions_of(const Arm& arm, const std::string& request, std::uint64_t seed) {
  const servers::Identity identity = arm.lab->identity();
  const std::string route = identity.server == "llama.cpp" ? "/props" : "/server_info";
  const std::string told_text =
      identity.server == "llama.cpp" || identity.server == "sglang" ? arm.lab->ask(route).answer : "";
  const json::Document told(told_text);
  const trace::Note environment = arm.lab->environment();
  const json::Document stated(environment.json);
  const auto first_of = [](std::initializer_list<std::string> texts) {
    const auto* const found = std::ranges::find(texts, false, &std::string::empty);
    return found == texts.end() ? "" : *found;
  };
  const Value defaults = told["default_generation_settings"];
  const Request read = protocol::read_request(arm.manner.protocol, request);
  json::Object known;
  known.add("artifact",
            first_of({stated["artifact"].string(),
                      std::filesystem::path(told["model_path"].string()).filename().string(), arm.manner.model}));
  known.add_filled("artifact_sha256", stated["artifact_sha256"].string())
      .add_filled("model_revision", stated["model_revision"].string());
  // The template that a server says it uses may not be the artifact's own.
  known.add_filled("template", first_of({short_digest(told["chat_template"].string()),
                                         stated["encoder_sha256"].string(), stated["template_sha256"].string()})
                                   .substr(0, kDigestLength));
  known.add_filled("tokenizer", stated["tokenizer_revision"].string());
  known.add_filled("runtime", stated["server_version"].is_filled()
                                  ? fmt::format("{} {}", stated["server"].string(), stated["server_version"].string())
                                  : "");
  known.add_filled("server", identity.server);
  known.add_filled("flags",
                   first_of({comparable_flags(stated["launch_flags"].string()), told["tool_call_parser"].string()}));
  known.add_filled("sampling", sampling_of(request, arm.manner.protocol, defaults["params"]));
  known.add_filled("seed", arm.manner.protocol == Protocol::chat ? std::to_string(seed) : "");
  known.add_filled("window", first_of({std::string(defaults["n_ctx"].raw()), told["context_length"].string_or_raw()}));
  known.add("tools", short_digest(read.tools->text()));
  return known.add("prompt", fmt::format("{:016x}", mix(read.whole.context, static_cast<Hash>(read.protocol)))).take();
}

}  // namespace tooltrace::experiment
