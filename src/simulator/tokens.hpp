// The simulator's tokenizer. A token is up to three bytes, so a character can span tokens as in a real one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dsml/tokens.hpp"
#include "json/value.hpp"

namespace tooltrace::simulator {

inline constexpr std::size_t kTokenBytes = 3;

inline std::int64_t count_tokens(std::string_view text) {
  return static_cast<std::int64_t>((text.size() + kTokenBytes - 1) / kTokenBytes);
}

inline std::string_view without_end(std::string_view completion) {
  return completion.substr(0, completion.size() - (completion.ends_with(dsml::kEos) ? dsml::kEos.size() : 0));
}

/// A JSON array of ids.
std::string tokenize(std::string_view text);
std::string detokenize(json::Value ids, bool skip_special_tokens);
/// The `logprobs` of a Chat answer's choice.
std::string logprobs_of(std::string_view completion);

}  // namespace tooltrace::simulator
