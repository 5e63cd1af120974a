#include "serving/completion_request.hpp"

#include <algorithm>
#include <array>

#include "dsml/tokens.hpp"
#include "json/write.hpp"

namespace tooltrace::serving {
namespace {

constexpr auto kSampling = std::to_array<std::string_view>(
    {"temperature", "top_p", "top_k", "min_p", "typical_p", "seed", "presence_penalty", "frequency_penalty",
     "repetition_penalty", "repeat_penalty", "logit_bias", "min_tokens"});

/// What the prompt or the answer takes care of, and what says nothing that this gateway does not do anyway.
constexpr auto kUnderstood = std::to_array<std::string_view>({"model",
                                                              "messages",
                                                              "input",
                                                              "system",
                                                              "instructions",
                                                              "tools",
                                                              "tool_choice",
                                                              "parallel_tool_calls",
                                                              "stream",
                                                              "stream_options",
                                                              "max_tokens",
                                                              "max_completion_tokens",
                                                              "max_output_tokens",
                                                              "stop",
                                                              "stop_sequences",
                                                              "thinking",
                                                              "reasoning",
                                                              "reasoning_effort",
                                                              "output_config",
                                                              "chat_template_kwargs",
                                                              "response_format",
                                                              "n"});

}  // namespace

Sampling read_sampling(std::string_view body, const protocol::Cut& cut) {
  Sampling sampling;
  for (const protocol::Cut::Part& member : cut.members) {
    const std::string_view value = member.value.in(body);
    if (value == "null" || value == "false") continue;
    if (member.key == "n") sampling.is_plural = value != "1";
    if (std::ranges::count(kSampling, member.key) > 0) {
      sampling.members.append(",\"").append(member.key).append("\":").append(value);
    } else if (std::ranges::count(kUnderstood, member.key) == 0 &&
               !(member.key == "text" && contains(value, "\"format\""))) {
      sampling.dropped.push_back(member.key);
    }
  }
  return sampling;
}

std::string completion_request(const Engine& engine, const Request& request, const Sampling& sampling,
                               std::string_view prompt, std::optional<std::int64_t> max_tokens) {
  json::Object body;
  json::Object usage;
  usage.add("include_usage", true);
  // At a stop string we hang up before the last chunk, so every chunk has to carry the counts.
  if (!request.stop_strings.empty()) {
    if (engine.server == "llama.cpp") body.add("timings_per_token", true);
    if (engine.server == "vllm" || engine.server == "sglang") usage.add("continuous_usage_stats", true);
  }
  body.add("model", request.model).add("stream", true).add("stream_options", usage);
  if (max_tokens) body.add("max_tokens", *max_tokens);
  if (engine.server == "llama.cpp") {
    body.add("preserved_tokens", json::Array().add(dsml::kDsml).add(dsml::kThink).add(dsml::kThinkEnd));
  } else {
    body.add("skip_special_tokens", false);
    if (engine.server != "sglang") body.add("add_special_tokens", false);
  }
  std::string text = body.add("prompt", json::Raw{prompt}).take();
  return text.insert(text.size() - 1, sampling.members);
}

std::string tokenize_request(const Engine& engine, std::string_view model, std::string_view text, bool add_special) {
  json::Object body;
  if (engine.server == "llama.cpp") return body.add("content", text).add("add_special", add_special).take();
  return body.add_filled("model", model).add("prompt", text).add("add_special_tokens", add_special).take();
}

}  // namespace tooltrace::serving
