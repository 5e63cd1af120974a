#include "dsml/echo.hpp"

#include <algorithm>
#include <string>

#include "dsml/enclosure.hpp"
#include "dsml/letters.hpp"
#include "dsml/scanner.hpp"
#include "support/hash.hpp"

namespace tooltrace::dsml {
namespace {

/// Markup that ended an earlier turn of the assistant was a call that leaked, and the model may try it again.
std::string_view without_leaked_call(std::string_view text) {
  if (!contains(text, "DSML")) return text;
  const std::vector<Block> blocks = scan(text);
  std::size_t end = text.size();
  for (std::size_t index = blocks.size(); index > 0; --index) {
    const Span span = blocks[index - 1].span;
    if (!is_blank(Span{span.end, end}.in(text)) || (span.begin > 0 && text[span.begin - 1] != '\n')) break;
    end = span.begin;
  }
  return end < text.size() && leaves_enclosure_open(text.substr(0, end)) ? text : text.substr(0, end);
}

/// The letters of each side of the conversation are kept together, so that an invoke may go on in the next result.
std::string shown_letters(const std::vector<MessagePtr>& messages, const Toolset& tools) {
  std::string results;
  std::string given(tools.text());
  std::string own;
  for (const MessagePtr& message : messages) {
    for (const ToolResult& result : message->results) results += result.text;
    for (const Call& call : message->calls) own += call.arguments;
    given += message->unread_json;
    if (message->role != Role::assistant) {
      given += message->text;
      continue;
    }
    own += without_leaked_call(message->text);
    // Beside calls, markup in the reasoning is their draft.
    if (message->calls.empty()) own += without_leaked_call(message->reasoning.text);
  }
  return letters_of(results.append("\n").append(given).append("\n").append(own));
}

std::string joined_lines(std::string_view letters, bool without_line_numbers) {
  std::string joined;
  while (!letters.empty()) {
    const std::string_view line = take_line(letters);
    joined += line.substr(without_line_numbers ? std::min(line.find_first_not_of("0123456789"), line.size()) : 0);
  }
  return joined;
}

}  // namespace

/// A Bloom filter of every run of `kRun` letters. A question costs its own length, whatever the size of the request,
/// and a wrong answer can only be "yes".
class RequestEchoes::Index {
 public:
  explicit Index(std::string_view letters) {
    const std::string numbered = joined_lines(letters, false);
    const std::string unnumbered = joined_lines(letters, true);
    if (!contains(unnumbered, "invoke")) return;
    bits_.resize(kBitsPerLetter * numbered.size());
    for (const std::string_view text : {std::string_view(numbered), std::string_view(unnumbered)}) {
      for (std::size_t at = 0; at + kRun <= text.size(); ++at) bits_[bit_of(text, at)] = true;
    }
  }

  /// Each line is looked for by itself, because a tool may put anything between two lines.
  [[nodiscard]] bool has_lines_of(std::string_view text) const {
    if (bits_.empty()) return false;
    const std::string letters = letters_of(text);
    for (const std::string_view line : split(letters, '\n')) {
      for (std::size_t at = 0; at + kRun <= line.size(); ++at) {
        if (!bits_[bit_of(line, at)]) return false;
      }
    }
    return true;
  }

 private:
  /// The length of "invokename" and the shortest name.
  static constexpr std::size_t kRun = 11;
  static constexpr std::size_t kBitsPerLetter = 64;

  [[nodiscard]] std::size_t bit_of(std::string_view text, std::size_t at) const {
    return hash(text.substr(at, kRun)) % bits_.size();
  }

  std::vector<bool> bits_;
};

RequestEchoes::RequestEchoes(const Request& request) : tools_(request.tools) {
  messages_.reserve(request.history.size());
  for (const HistoryEntry& entry : request.history) messages_.push_back(entry.message);
}

bool RequestEchoes::holds(std::string_view text, const Invoke& invoke) const {
  if (!index_) index_ = std::make_shared<const Index>(shown_letters(messages_, *tools_));
  if (index_->has_lines_of(invoke.span.in(text))) return true;
  // The model may have put the parameters in another order, or left some out.
  const auto is_shown = [&](const Parameter& parameter) {
    return index_->has_lines_of("parameter name " + parameter.name + ">" + std::string(parameter.value.in(text)) +
                                "</parameter");
  };
  return index_->has_lines_of("invoke name " + invoke.name) && std::ranges::all_of(invoke.parameters, is_shown) &&
         (!invoke.json_body || index_->has_lines_of(invoke.json_body->in(text)));
}

}  // namespace tooltrace::dsml
