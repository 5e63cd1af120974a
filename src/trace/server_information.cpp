#include "trace/server_information.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "json/splice.hpp"
#include "json/value.hpp"
#include "support/text.hpp"

namespace tooltrace::trace {
namespace {

/// A member that is not listed here cannot be read from a recorded answer, or from `Lab::ask`.
constexpr auto kUsedMembers = std::to_array<std::string_view>({
    // The server and its parsers.
    "version",
    "build_info",
    "tool_call_parser",
    "reasoning_parser",
    "error",
    "message",
    // The model.
    "model_path",
    "chat_template",
    "eos_token",
    "context_length",
    "n_ctx",
    // The list of models.
    "object",
    "data",
    "id",
    "owned_by",
    "canonical_slug",
    "max_model_len",
    // llama.cpp's sampling.
    "default_generation_settings",
    "params",
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repeat_penalty",
});

/// Such as `/server_info`, `/get_model_info`, `/tokenizer_info` or a proxy's `/key/info`, under any prefix.
bool is_information_route(std::string_view url) {
  std::string_view path = url.substr(0, url.find('?'));
  while (path.ends_with('/')) path.remove_suffix(1);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name == "info" || name.ends_with("_info") || name == "props" || name == "version" || name == "models";
}

void remove_unused_members(json::Value value, json::Splice& splice) {
  for (const json::Value item : value.items()) remove_unused_members(item, splice);
  for (const json::Member member : value.members()) {
    if (std::ranges::any_of(kUsedMembers, [&](std::string_view name) { return member.key.is(name); })) {
      remove_unused_members(member.value, splice);
    } else {
      splice.remove(value, member.value);
    }
  }
}

}  // namespace

void keep_used_information(Exchange& exchange) {
  if (exchange.status.value_or(0) >= 400 || !is_information_route(exchange.url)) return;
  const json::Document information(exchange.answer);
  if (information.error()) {
    // JSON that was cut short has its secrets all the same. Other text shows what stands at a wrong URL.
    const std::string_view text = trim(without_byte_order_mark(exchange.answer));
    if (text.starts_with('{') || text.starts_with('[')) exchange.answer.clear();
    return;
  }
  json::Splice splice(exchange.answer);
  remove_unused_members(information.root(), splice);
  if (!splice.empty()) exchange.answer = splice.apply();
}

}  // namespace tooltrace::trace
