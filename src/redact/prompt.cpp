#include "redact/prompt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "dsml/tokens.hpp"
#include "dsml/wire_texts.hpp"

namespace tooltrace::redact {
namespace {

/// Each miss costs a search of the whole prompt, and the diagnosis stops at the first.
constexpr int kMostMisses = 16;

/// A part of a line counts too, since the tools text has tags in the middle of its sentences.
bool is_line_of_template(std::string_view line) {
  constexpr std::size_t kShortestPart = 16;
  const std::string_view words = trim(line);
  if (words.size() < kShortestPart && !words.starts_with("## ") && words != "...") return false;
  return std::ranges::any_of(std::array{dsml::kToolsV32, dsml::kToolsV4, dsml::kEffortAbsolute, dsml::kEffortBeyond},
                             [words](std::string_view text) { return contains(text, words); });
}

class PromptRedaction {
 public:
  PromptRedaction(std::string_view prompt, Placeholders& placeholders, Speech& speech, Bodies& bodies)
      : prompt_(prompt), placeholders_(placeholders), speech_(speech), bodies_(bodies) {}

  void learn(const Request& request, const Request& redacted) {
    for (const std::string_view sign : {dsml::kDsml, std::string_view("function_calls>")})
      anchor(prompt_.rfind(sign), sign);
    for (const Tool& tool : redacted.tools->all())
      anchor(prompt_.find(tool.name + '"'), fmt::format("\"{}\"", tool.name));
    for (std::size_t index = 0; index < std::min(request.history.size(), redacted.history.size()); ++index) {
      const Message& before = *request.history[index];
      const Message& after = *redacted.history[index];
      texts_[placeholders_.digest_of(trim(before.text))] = trim(after.text);
      follow(before.reasoning.text, after.reasoning.text);
      for (std::size_t at = 0; at < std::min(before.results.size(), after.results.size()); ++at)
        follow(before.results[at].text, after.results[at].text);
    }
  }

  /// A fence that one message leaves open must not quote the next, so each turn is read alone.
  std::string run() {
    std::string out;
    for (std::size_t begin = 0; begin < prompt_.size();) {
      std::size_t end = prompt_.find("<｜", begin + 1);
      while (end != std::string_view::npos && special_token_size(prompt_.substr(end)) == 0)
        end = prompt_.find("<｜", end + 1);
      const std::string_view turn = prompt_.substr(begin, end - begin);
      const std::size_t thought = std::min(turn.find(dsml::kThinkEnd), turn.size());
      for (const std::string_view part : {turn.substr(0, thought), turn.substr(thought)})
        out += speech_.around_calls(part, [this](std::string_view prose) { return of_prose(prose); });
      begin += turn.size();
    }
    return out;
  }

 private:
  void anchor(std::size_t at, std::string_view replacement) {
    if (at != std::string_view::npos) anchors_.emplace(at, replacement);
  }

  /// A template may render a text in some other way than as it is. Its opening words then show where.
  void follow(std::string_view text, std::string_view replacement) {
    if (is_blank(text)) return;
    texts_[placeholders_.digest_of(trim(text))] = trim(replacement);
    const std::size_t at = misses_ < kMostMisses ? prompt_.find(opening_words(text), cursor_) : std::string_view::npos;
    anchor(at, trim(replacement));
    if (at == std::string_view::npos) ++misses_;
    if (at != std::string_view::npos) cursor_ = at;
  }

  std::string of_own_words(std::string_view words) {
    const std::string_view core = trim(words);
    const auto known = core.empty() ? texts_.end() : texts_.find(placeholders_.digest_of(core));
    if (known == texts_.end()) return placeholders_.text(words, kConversation);
    const Span span = span_of(core, words);
    return fmt::format("{}{}{}", words.substr(0, span.begin), known->second, words.substr(span.end));
  }

  std::string of_tools_text(std::string_view prose) {
    std::string out;
    std::size_t copied = 0;
    for (const std::string_view line : split(prose, '\n')) {
      const json::Document tool(line.starts_with('{') ? line : "");
      const bool is_tool = tool["parameters"].is_object() || tool["function"].is_object();
      if (!is_tool && !is_line_of_template(line)) continue;
      const Span span = span_of(line, prose);
      out += of_own_words(Span{std::exchange(copied, span.end), span.begin}.in(prose));
      out += is_tool ? bodies_.whole(line) : line;
    }
    return out + of_own_words(prose.substr(copied));
  }

  std::string of_prose(std::string_view prose) {
    const bool is_known = texts_.contains(placeholders_.digest_of(trim(prose)));
    std::string out = is_known ? of_own_words(prose) : of_tools_text(prose);
    const Span span = span_of(prose, prompt_);
    for (auto found = anchors_.lower_bound(span.begin); found != anchors_.end() && found->first < span.end; ++found) {
      if (!contains(out, found->second)) out.append(" ").append(found->second);
    }
    return out;
  }

  std::string_view prompt_;
  Placeholders& placeholders_;
  Speech& speech_;
  Bodies& bodies_;
  std::unordered_map<Digest, std::string_view, DigestHasher> texts_;
  /// By a place in the prompt, what the replacement of the text there has to hold.
  std::multimap<std::size_t, std::string> anchors_;
  std::size_t cursor_ = 0;
  int misses_ = 0;
};

}  // namespace

std::string redact_prompt(std::string_view prompt, const Request& request, const Request& redacted,
                          Placeholders& placeholders, Speech& speech, Bodies& bodies) {
  PromptRedaction redaction(prompt, placeholders, speech, bodies);
  redaction.learn(request, redacted);
  return redaction.run();
}

}  // namespace tooltrace::redact
