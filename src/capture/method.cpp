#include "capture/method.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "json/value.hpp"
#include "json/write.hpp"
#include "servers/refusal.hpp"

namespace tooltrace::capture {
namespace {

/// Unset if the client asks for them itself, or if its `include` is no list.
std::optional<std::string> with_logprobs_included(std::string_view body, const protocol::Cut::Part* include) {
  constexpr std::string_view kLogprobs = "message.output_text.logprobs";
  const json::Document asked(include == nullptr ? "null" : include->value.in(body));
  if (asked.root().is_set() && !asked.root().is_array()) return std::nullopt;
  json::Array list;
  for (const json::Value item : asked.root().items()) {
    if (item.is(kLogprobs)) return std::nullopt;
    list.add(json::Raw{item.raw()});
  }
  return list.add(kLogprobs).take();
}

}  // namespace

Method method_for(std::string_view server, const Request& request) {
  const bool is_chat = request.protocol == Protocol::chat && request.readable;
  if (server == "llama.cpp") return is_chat && !request.stream ? Method::logprobs : Method::slots;
  if (!request.readable || (server != "vllm" && server != "sglang")) return Method::none;
  const bool is_vllm = server == "vllm";
  switch (request.protocol) {
    case Protocol::chat:
      return is_vllm || !request.stream ? Method::token_ids : Method::sglext_ids;
    case Protocol::messages:
      return is_vllm ? Method::rendered_prompt : Method::none;
    case Protocol::responses:
      if (is_vllm) return Method::response_messages;
      return request.stream ? Method::none : Method::response_logprobs;
  }
  return Method::none;
}

bool is_too_large_for(Method method, std::string_view body) {
  constexpr std::size_t kLargestRepeated = std::size_t{3} << 20U;
  return method == Method::response_messages && body.size() > kLargestRepeated;
}

Addition add_members(Method method, std::string_view body, const protocol::Cut& cut,
                     std::vector<protocol::Piece> pieces, Hash seed) {
  Addition addition;
  std::string members;
  // Ours go last, and of repeated keys these servers read the last.
  const auto is_asked = [&](std::string_view key) {
    const protocol::Cut::Part* const member = cut.member(key);
    const std::string_view value = member == nullptr ? "null" : member->value.in(body);
    return value != "null" && value != "false";
  };
  const auto add = [&](std::string_view key, std::string_view value) {
    if (is_asked(key)) return;
    addition.keys.push_back(key);
    members += fmt::format(",\"{}\":{}", key, value);
  };
  if (method == Method::token_ids) add("return_token_ids", "true");
  if (method == Method::sglext_ids) {
    add("return_output_ids_in_sglext", "true");
    add("return_input_ids_in_sglext", "true");
  }
  if (method == Method::logprobs && !is_asked("logprobs") && !is_asked("top_logprobs")) {
    add("logprobs", "true");
    add("top_logprobs", "1");
  }
  if (method == Method::response_messages && !is_too_large_for(method, body)) add("enable_response_messages", "true");
  if (method == Method::response_logprobs) {
    if (const std::optional<std::string> list = with_logprobs_included(body, cut.member("include"))) {
      addition.keys.emplace_back("include");
      members += ",\"include\":" + *list;
    }
  }
  if (addition.keys.empty() || cut.members.empty()) return {};
  const std::size_t closer = body.rfind('}');
  addition.body.reserve(body.size() + members.size());
  addition.body.append(body.substr(0, closer)).append(members).append(body.substr(closer));
  addition.pieces = std::move(pieces);
  protocol::Piece& last = addition.pieces.back();
  last.span.end = addition.body.size();
  last.digest = digest(last.span.in(addition.body), seed);
  return addition;
}

bool may_refuse_addition(int status, std::string_view error, const std::vector<std::string_view>& keys) {
  using servers::Refusal;
  if (std::ranges::any_of(keys, [error](std::string_view key) { return contains(error, key); })) return true;
  const Refusal refusal = servers::classify_refusal(status, error);
  return (status == 400 || status == 422) &&
         (refusal == Refusal::unknown || refusal == Refusal::parameter || refusal == Refusal::body_malformed);
}

}  // namespace tooltrace::capture
