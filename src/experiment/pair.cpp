#include "experiment/pair.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/upstream.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

using diagnosis::Code;

/// The first reasoning that the two requests do not carry alike.
std::string_view differing_reasoning(const Request& failing, const Request& passing) {
  for (std::size_t index = 0; index < std::min(failing.history.size(), passing.history.size()); ++index) {
    const Reasoning& lost = failing.history[index]->reasoning;
    const Reasoning& kept = passing.history[index]->reasoning;
    if (!kept.text.empty() && (lost.text != kept.text || lost.field != kept.field)) return kept.text;
  }
  return {};
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos && !part.empty();
       at = text.find(part, at + part.size()))
    ++count;
  return count;
}

Check judge_reasoning(const Trial& failing, const Trial& passing) {
  if (passing.has(Code::prompt_lacks_reasoning))
    return Check::fail("the passing sample's reasoning is absent from the prompt too");
  if (failing.has(Code::reasoning_missing))
    return Check::pass(fmt::format("fails by a {}; the other passes", failing.exchange.status.value_or(0)));
  if (!failing.exchange.was_accepted())
    return Check::fail("the failing sample fails for another cause: " + failing.status_and_error());
  const auto read = reads_reasoning(passing, failing, differing_reasoning(failing.request, passing.request));
  if (!read) return Check::unknown("both get 200, and the server gives neither the prompt nor its token count");
  return read->first
             ? Check::pass(fmt::format(
                   "fails behind a 200: its reasoning is absent from the prompt ({}); the other passes", read->second))
             : Check::fail(fmt::format("both get 200, and the reasoning makes no difference ({})", read->second));
}

}  // namespace

bool same_base_url(const std::string& first, const std::string& second) {
  try {
    return gateway::Upstream(first).url_for("/v1/models") == gateway::Upstream(second).url_for("/v1/models");
  } catch (const Error&) {
    return first == second;
  }
}

bool is_about_reasoning(Code code) {
  return code == Code::reasoning_missing || code == Code::reasoning_dropped || code == Code::reasoning_renamed ||
         code == Code::prompt_lacks_reasoning;
}

std::optional<std::pair<bool, std::string>> reads_reasoning(const Trial& with, const Trial& without,
                                                            std::string_view reasoning) {
  if (with.exchange.prompt && without.exchange.prompt) {
    const std::string_view text = trim(reasoning);
    return std::pair(occurrences(*with.exchange.prompt, text) > occurrences(*without.exchange.prompt, text),
                     "rendered prompt");
  }
  if (!with.input_tokens || !without.input_tokens) return std::nullopt;
  return std::pair(*with.input_tokens > *without.input_tokens,
                   fmt::format("{} prompt tokens against {}", *with.input_tokens, *without.input_tokens));
}

Check judge_pair(Code cause, const Trial& failing, const Trial& passing) {
  if (const diagnosis::Finding* fault = passing.verdict.cause())
    return Check::fail(fmt::format("the passing sample fails, {}: {}", outcome_of(passing.verdict), fault->summary));
  if (is_about_reasoning(cause)) return judge_reasoning(failing, passing);
  if (!failing.has(cause)) {
    return Check::fail(failing.is_healthy()
                           ? "the failing sample no longer fails"
                           : "the failing sample fails for another cause, " + outcome_of(failing.verdict));
  }
  const bool lost_call = failing.exchange.was_accepted() && failing.verdict.cause() != nullptr &&
                         failing.verdict.cause()->boundaries.back() == diagnosis::Boundary::parser;
  if (lost_call && passing.answer.message.calls.empty())
    return Check::unknown("the passing sample's answer has no call");
  return Check::pass(fmt::format("fails as frozen [{}]; the other passes", describe(cause).code));
}

std::string invented_id(std::size_t number) { return fmt::format("call_invented_{:02}", number); }

}  // namespace tooltrace::experiment
