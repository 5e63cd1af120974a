#include "redact/calls.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "conversation/schema.hpp"
#include "dsml/tokens.hpp"
#include "json/string.hpp"
#include "redact/captures.hpp"
#include "redact/marks.hpp"
#include "redact/vocabulary.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::redact {
namespace {

constexpr std::string_view kPunctuation = "{}[]:, \t\r\n";
constexpr std::size_t kLongestKeptRest = 8;

std::string without_line_ends(std::string_view text) {
  std::string stripped;
  for (const std::string_view line : split(text, '\n'))
    stripped.append(line.substr(0, line.find_last_not_of(" \t\r") + 1)) += '\n';
  stripped.pop_back();
  return stripped;
}

}  // namespace

std::string Calls::tool_name(std::string_view name) {
  const bool is_kept = name.empty() || is_declared_name(name) || is_identifier(name);
  return is_kept ? placeholders_.without_keys(name) : placeholders_.text(name);
}

std::string Calls::key(std::string_view key) {
  if (key == "arguments" || key == "input" || is_declared_name(key)) return placeholders_.without_keys(key);
  return placeholders_.text(key, kArguments);
}

bool Calls::breaks_rule(std::string_view text, std::string_view key) const {
  const auto rules = text_rules_.find(key);
  if (rules == text_rules_.end() || text.empty()) return false;
  const std::string quoted = json::quote(text);
  const json::Document string(quoted);
  // Properties in different places may share a name, and a text that fits its own must never be marked.
  return std::ranges::all_of(rules->second, [&](const std::string& rule) {
    const json::Document schema(rule);
    return schema_violation(schema.root(), string.root()).has_value();
  });
}

/// Agents tidy the ends of lines, which is no fault. So such a difference stays one of white space.
std::string Calls::opaque(std::string_view text) {
  const std::string_view core = trim(text);
  if (!contains(core, "\n") || placeholders_.keeps(kArguments)) return placeholders_.text(text, kArguments);
  const std::string stripped = without_line_ends(core);
  std::string out(text.substr(0, span_of(core, text).begin));
  out += placeholders_.of(stripped);
  if (stripped != core) {
    std::vector<Hash>& spacings = spacings_[placeholders_.digest_of(stripped)];
    if (std::ranges::count(spacings, hash(core)) == 0) spacings.push_back(hash(core));
    out.append(static_cast<std::size_t>(std::ranges::find(spacings, hash(core)) - spacings.begin()) + 1, ' ');
  }
  return out.append(text.substr(span_of(core, text).end));
}

std::string Calls::value(std::string_view text, std::string_view key) {
  if (placeholders_.keeps(kArguments))
    return trace::is_credential_name(key) && key != "key" ? placeholders_.text(text) : placeholders_.without_keys(text);
  if (breaks_rule(text, key)) return value(text).append(kUnfitMark);
  // A server or an agent may have turned JSON into a string, or a string into JSON.
  if (!json::Document(text).error()) return by_tokens(text, text.size(), {});
  return replace_around_marks(
      text, [this](std::string_view between) { return opaque(between); },
      [&](const dsml::Tag& found) { return tag(text, found, false); });
}

std::string Calls::arguments(std::string_view text, std::string_view key) {
  const json::Document document(text);
  if (!document.error()) return by_tokens(text, text.size(), key);
  const std::string_view opening = trim(text).substr(0, 1);
  return opening == "{" || opening == "[" || opening == "\"" ? by_tokens(text, document.error()->offset, key)
                                                             : value(text, key);
}

/// What follows the first syntax error could be anything, so it goes whole.
std::string Calls::by_tokens(std::string_view text, std::size_t sound_size, std::string_view outer_key) {
  std::string out;
  std::string last_key(outer_key);
  std::size_t at = 0;
  while (at < sound_size) {
    if (contains(kPunctuation, text.substr(at, 1))) {
      out += text[at++];
    } else if (text[at] == '"') {
      const json::StringEnd end = json::find_string_end(&text[at] + 1, text.data() + text.size());
      std::string decoded;
      if (end.closed) json::append_unescaped(decoded, {&text[at] + 1, end.at});
      if (!end.closed) return out + '"' + placeholders_.text(text.substr(at + 1), kArguments);
      at = static_cast<std::size_t>(end.at - text.data()) + 1;
      const bool is_key = text.substr(std::min(text.find_first_not_of(" \t\r\n", at), text.size())).starts_with(':');
      json::append_quoted(out, is_key ? key(decoded) : value(decoded, last_key));
      if (is_key) last_key = std::move(decoded);
    } else {
      const std::string_view word = text.substr(at, text.find_first_of(kPunctuation, at) - at);
      const json::Document literal(word);
      if (literal.error()) break;
      const bool is_number = literal.root().type() == json::Type::number && !placeholders_.keeps(kArguments);
      out += is_number ? number(word) : std::string(word);
      at += word.size();
    }
  }
  const std::string_view rest = text.substr(at);
  const bool is_punctuation =
      rest.size() <= kLongestKeptRest && rest.find_first_not_of(kPunctuation) == std::string_view::npos;
  return out.append(is_punctuation ? rest : value(rest));
}

std::string Calls::tag(std::string_view text, const dsml::Tag& tag, bool is_call) {
  static const LazyRE2 kWord = {R"(([^<>/="'\s|｜‖│“”]+))"};
  const auto own_words = [this](std::string_view part) {
    return replace_captures(part, *kWord, [this](std::string_view word) { return placeholders_.label(word); });
  };
  if (!is_utf8(tag.span.in(text))) return placeholders_.of(tag.span.in(text));
  if (!tag.name) return own_words(tag.span.in(text));
  const Span name = span_of(*tag.name, text);
  return own_words(Span{tag.span.begin, name.begin}.in(text)) +
         (is_call && tag.kind == dsml::TagKind::invoke ? tool_name(*tag.name) : key(*tag.name)) +
         own_words(Span{name.end, tag.span.end}.in(text));
}

}  // namespace tooltrace::redact
