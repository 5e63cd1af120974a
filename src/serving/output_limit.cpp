#include "serving/output_limit.hpp"

#include <algorithm>

namespace tooltrace::serving {
namespace {

/// The most that DeepSeek V4 writes.
constexpr std::int64_t kLongestCompletion = 393'216;
constexpr std::int64_t kLimitForUnknownContext = 32'768;
constexpr std::int64_t kLowestLimit = 256;
/// For the opening of a forced call, and for the tokens that speculative decoding reserves.
constexpr std::int64_t kReserve = 128;

}  // namespace

OutputLimit::OutputLimit(const Engine& engine, std::optional<std::int64_t> asked, std::size_t prompt_bytes)
    : context_(engine.context), tokens_(asked) {
  if (engine.server == "llama.cpp") return;
  tokens_ = asked.value_or(context_ ? kLongestCompletion : kLimitForUnknownContext);
  // No token is shorter than a byte.
  needs_count_ = context_ && *context_ - kReserve - static_cast<std::int64_t>(prompt_bytes) < *tokens_;
}

void OutputLimit::set_prompt_tokens(std::optional<std::int64_t> count) {
  needs_count_ = false;
  if (!count || !context_ || !tokens_) return;
  const std::int64_t room = *context_ - kReserve - *count;
  // With no room the server has to refuse the request, since that is what makes an agent shorten its history.
  is_context_full_ = room <= 0;
  if (!is_context_full_) tokens_ = std::min(*tokens_, room);
}

bool OutputLimit::lower() {
  if (is_context_full_ || !tokens_ || *tokens_ <= kLowestLimit) return false;
  tokens_ = std::clamp(*tokens_ / 2, kLowestLimit, kLongestCompletion);
  return true;
}

std::optional<std::int64_t> OutputLimit::tokens(std::int64_t spent) const {
  return tokens_ ? std::optional(std::max<std::int64_t>(1, *tokens_ - spent)) : std::nullopt;
}

}  // namespace tooltrace::serving
