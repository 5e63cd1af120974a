// How each server gives the raw completion of the same generation. A new sample would be no evidence, so none is made.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "protocol/cut.hpp"

namespace tooltrace::capture {

enum class Method : std::uint8_t {
  none,
  /// Chat on vLLM, and on SGLang when it does not stream.
  token_ids,
  /// SGLang's streams of Chat.
  sglext_ids,
  /// llama.cpp, for Chat that is not streamed.
  logprobs,
  /// llama.cpp, if it was started to show them.
  slots,
  /// Responses on vLLM.
  response_messages,
  /// Responses on SGLang, when it does not stream. Only an answer with text has them.
  response_logprobs,
  /// Messages on vLLM, which gives no completion there. With --enable-scale-out it renders the prompt.
  rendered_prompt,
};

Method method_for(std::string_view server, const Request& request);

/// The method would repeat so much of the prompt in one event that the event could pass the gateway's limit.
bool is_too_large_for(Method method, std::string_view body);

struct Addition {
  /// The members that were added. One that the client set itself is left as it is, and so is its part of the answer.
  std::vector<std::string_view> keys;
  std::string body;
  std::vector<protocol::Piece> pieces;
};

/// `body` is a JSON object whose pieces are `pieces`, and whose members are those of `cut`.
Addition add_members(Method method, std::string_view body, const protocol::Cut& cut,
                     std::vector<protocol::Piece> pieces, Hash seed);

/// Whether a refusal may be for the added members, and came before anything was generated.
bool may_refuse_addition(int status, std::string_view error, const std::vector<std::string_view>& keys);

struct Captured {
  std::optional<std::string> raw;
  std::optional<std::string> prompt;
  std::optional<std::int64_t> raw_tokens;
  /// Why there is no `raw`, and what would give it.
  std::string unavailable;
};

}  // namespace tooltrace::capture
