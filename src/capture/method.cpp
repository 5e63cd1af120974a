#include "capture/method.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "servers/refusal.hpp"

namespace tooltrace::capture {

Method method_for(std::string_view server, const Request& request) {
  const bool is_chat = request.protocol == Protocol::chat && request.readable;
  if (server == "llama.cpp") return is_chat && !request.stream ? Method::logprobs : Method::slots;
  if (!is_chat || (server != "vllm" && server != "sglang")) return Method::none;
  return server == "sglang" && request.stream ? Method::sglext_ids : Method::token_ids;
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
