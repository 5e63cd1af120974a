// How many tokens to ask of a plain completion endpoint. Without a number, vLLM and SGLang give 16. With one that does
// not fit into the context beside the prompt, they refuse the request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "serving/engine.hpp"

namespace tooltrace::serving {

class OutputLimit {
 public:
  /// `asked` is the client's own limit.
  OutputLimit(const Engine& engine, std::optional<std::int64_t> asked, std::size_t prompt_bytes);

  /// The prompt may leave too little room, so the server's tokenizer should count it.
  [[nodiscard]] bool needs_count() const { return needs_count_; }
  /// Unset if the server could not count it.
  void set_prompt_tokens(std::optional<std::int64_t> count);
  /// After the server has refused the limit. Gives false if a lower one is not worth a try.
  bool lower();

  /// What is left after `spent` tokens. Unset for a server that fits the completion into its context by itself.
  [[nodiscard]] std::optional<std::int64_t> tokens(std::int64_t spent = 0) const;

 private:
  std::optional<std::int64_t> context_;
  std::optional<std::int64_t> tokens_;
  bool needs_count_ = false;
  bool is_context_full_ = false;
};

}  // namespace tooltrace::serving
