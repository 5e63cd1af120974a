// The prompt in the form that the server gets. That is its text, unless the request spells special tokens. Those must
// stay ordinary text, so the prompt then goes as token ids, or with the tokens escaped if the server takes no ids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace tooltrace::serving {

class Prompt {
 public:
  enum class Form : std::uint8_t { text, awaiting_ids, ids, escaped };

  /// `text` starts with its BOS. `splits` lie inside the special tokens that the request spells. Both must outlive it.
  Prompt(std::string_view text, std::span<const std::size_t> splits)
      : text_(text), splits_(splits), form_(splits.empty() ? Form::text : Form::awaiting_ids) {}

  [[nodiscard]] Form form() const { return form_; }
  /// What to give the server's tokenizer.
  [[nodiscard]] std::string text_to_tokenize() const;
  /// `tokens` is the tokenizer's list, and absent if it failed. Gives the prompt's length in tokens.
  std::optional<std::int64_t> take_tokens(json::Value tokens);
  /// For a server that has refused the ids.
  void escape() { form_ = Form::escaped; }

  /// The `prompt` member of a completion request. Only text can be continued with `continuation`.
  [[nodiscard]] std::string to_json(bool server_adds_bos, std::string_view continuation = {}) const;

 private:
  std::string_view text_;
  std::span<const std::size_t> splits_;
  Form form_;
  std::string ids_;
};

}  // namespace tooltrace::serving
