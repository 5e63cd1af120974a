// What the model wrote by way of calls, judged against the request's tools. Diagnosis and recovery share this, so that
// they cannot disagree on what a complete, valid invoke is.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/call_check.hpp"
#include "conversation/toolset.hpp"
#include "dsml/echo.hpp"
#include "dsml/markup.hpp"

namespace tooltrace::dsml {

struct WrittenCall {
  /// It has no id.
  Call call;
  Span span;
  std::optional<Departure> damage;
  std::optional<CallFlaw> flaw;
  /// Sound enough to report, but reading it takes a guess, so it must not be run.
  bool ambiguous = false;

  [[nodiscard]] bool is_sound() const { return !damage && !flaw; }
};

WrittenCall read_invoke(std::string_view text, const Invoke& invoke, const Toolset& tools);

/// Whether a finished block is an attempt at a call, and not a tag named in a sentence or some other XML.
bool is_attempt(std::string_view text, const Block& block, const Toolset& tools);

inline bool starts_line(std::string_view text, const Block& block) {
  return block.span.begin == 0 || text[block.span.begin - 1] == '\n';
}

struct Written {
  /// The completion, content or reasoning that the spans refer to.
  std::string_view text;
  bool in_reasoning = false;
  std::vector<Block> blocks;
  std::vector<WrittenCall> calls;

  [[nodiscard]] bool empty() const { return blocks.empty(); }
  /// The first of these kinds, or the first damage of any kind.
  [[nodiscard]] std::optional<Departure> departure(std::initializer_list<Departure::Kind> kinds) const;
  [[nodiscard]] std::optional<Departure> damage() const;
  /// There is a call, and all the markup belongs to calls that are sound and clear.
  [[nodiscard]] bool is_safe_to_run() const;
  /// It stands where a model puts its calls: each block starts a line, only white space follows it or lies between the
  /// blocks, and the text before it leaves nothing open. Any other markup may be a quotation.
  [[nodiscard]] bool is_placed_as_calls() const;
  /// It is not placed as calls are, and the request shows each of its invokes.
  [[nodiscard]] bool is_quotation(const RequestEchoes& echoes) const;
  /// The request shows one of its invokes.
  [[nodiscard]] bool has_echo(const RequestEchoes& echoes) const;
};

/// The markup of a parsed message: that of the content, or else that at the very end of the reasoning.
Written read_leaked(std::string_view reasoning, std::string_view content, const Toolset& tools);

/// The leaked markup if all of it may safely become calls, else none. The turn must also have ended normally, without a
/// call of its own, in answer to a request that allows calls.
Written read_recoverable(std::string_view reasoning, std::string_view content, const Toolset& tools,
                         const RequestEchoes& echoes);

/// Where the `</think>` stands that ends the reasoning of a completion. One inside a complete invoke does not.
std::optional<std::size_t> find_reasoning_end(std::string_view raw);

/// The markup of a raw completion, by the same rule. `has_reasoning` says that the server returned some.
Written read_completion(std::string_view raw, bool has_reasoning, const Toolset& tools);

/// Where the content ends in a call written in some notation other than DSML.
std::optional<Span> find_foreign_call(std::string_view content, const Toolset& tools);

}  // namespace tooltrace::dsml
