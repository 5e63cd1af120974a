#include "redact/phrases.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "redact/captures.hpp"
#include "support/pattern.hpp"
#include "support/text.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::redact {
namespace {

/// A longer text quotes something, so only its ends are looked at.
constexpr std::size_t kLongestPhrased = 16'384;
constexpr std::size_t kLongestPunctuation = 8;

bool is_public_host(std::string_view authority) {
  static const LazyRE2 kHost = {
      R"((?i)(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|api\.deepseek\.com|openrouter\.ai)(:\d{1,5})?)"};
  return is_matched(*kHost, authority);
}

bool is_option(std::string_view word) {
  static const LazyRE2 kOption = {R"(-[a-z]{1,4}|--[a-z]+\d{0,2}(-[a-z]+\d{0,2}){0,7})"};
  return is_matched(*kOption, word);
}

/// Paths, hosts and addresses are one word each, so that they go whole.
std::vector<std::string_view> words_in(std::string_view text) {
  static const LazyRE2 kWord = {R"(([^\s"'`()\[\]{}<>,;=*|!?]*[^\s"'`()\[\]{}<>,;=*|!?.:]))", RE2::Latin1};
  std::vector<std::string_view> words;
  re2::StringPiece rest(text.data(), text.size());
  for (re2::StringPiece word; RE2::FindAndConsume(&rest, *kWord, &word);) words.emplace_back(word.data(), word.size());
  return words;
}

struct Word {
  Span span;
  /// Unset if it is private.
  std::optional<std::string> shown;
  /// It vouches for the public words around it.
  bool is_technical = false;
  bool is_number = false;
};

/// Machines and accounts are numbered, as in `gpu-node-07`. So are a few public things.
bool may_name_machine(std::string_view word) {
  static const LazyRE2 kMachine = {R"((?i).*(\d|\.(com|org|net|io|ai|app|cloud|internal|host|network)$).*)"};
  static const LazyRE2 kPublic = {
      R"((?i)[^:]*(deepseek|\b(ds|ds?v|v|utf-?|sha|[bm]?x?fp?|int|q|w)\d)[^:]*|(messages|input|tools)\.\d+[\w.]*)"};
  return is_matched(*kMachine, word) && !is_matched(*kPublic, word);
}

Word weigh(std::string_view word, Placeholders& placeholders, Register words, const KnownWord& known) {
  static const LazyRE2 kNumber = {R"(-?\d{1,7}(\.\d{1,6})?%?)"};
  static const LazyRE2 kQuantisation = {R"((?i)i?q\d(_[0-9a-z]{1,3}){1,2})"};
  static const LazyRE2 kOwnSign = {R"([\d/–%.-]{1,16}|[0-9a-f]{8}|/[a-z]+|[a-z:+·×✓✗→])"};
  if (std::optional<std::string> stand_in = known ? known(word) : std::nullopt) return {.shown = std::move(stand_in)};
  if (word.starts_with("http://") || word.starts_with("https://")) return {.shown = redact_url(word, placeholders)};
  const auto is_name = [](std::string_view part, Register its_words) {
    return is_label(part, its_words) && !may_name_machine(part);
  };
  const std::vector<std::string_view> parts = split(word, '/');
  const bool is_product =
      parts.size() == 2 && is_name(parts[0], words) && (is_name(parts[1], words) || is_version(parts[1]));
  if (is_option(word) || is_product || is_name(word, words)) return {.shown = std::string(word), .is_technical = true};
  if (is_matched(*kQuantisation, word)) return {.shown = std::string(word)};
  if (is_matched(*kNumber, word)) return {.shown = std::string(word), .is_number = true};
  const bool is_plain = (is_name(word, Register::common) && !contains(word, ".")) || word == "-" ||
                        is_public_host(word) || (contains(word, ".") && is_version(word)) ||
                        (words == Register::own && is_matched(*kOwnSign, word));
  return is_plain ? Word{.shown = std::string(word)} : Word{};
}

/// A number may be a token's id or a user's code. One stays if a word beside it says what it counts, or if it is small
/// and beside a technical word.
void hide_loose_numbers(std::vector<Word>& words) {
  static const LazyRE2 kMeasure = {R"((?i)tokens|\w*(length|len|size)|pos|position|char|column|line|bytes?|ms)"};
  for (std::size_t index = 0; index < words.size(); ++index) {
    Word& number = words[index];
    const auto vouches = [&](std::size_t beside) {
      return beside < words.size() && words[beside].shown &&
             (is_matched(*kMeasure, *words[beside].shown) || (words[beside].is_technical && number.span.size() <= 3));
    };
    if (number.is_number && !vouches(index - 1) && !vouches(index + 1)) number.shown.reset();
  }
}

/// A server quotes the request in the notation of its own language.
std::string without_quoted_values(std::string_view text, Placeholders& placeholders) {
  static const LazyRE2 kValue = {
      R"re((?:content|input|input_value|prompt|text|arguments|thinking|reasoning)\\?['"]? ?[:=] ?('(?:[^'\\]|\\.)+'?|"(?:[^"\\]|\\.)+"?))re",
      RE2::Latin1};
  return replace_captures(text, *kValue, [&](std::string_view value) { return "'" + placeholders.of(value) + "'"; });
}

void hide_runs_without_technical_word(std::vector<Word>& words) {
  const auto is_private = [](const Word& word) { return !word.shown; };
  for (auto first = words.begin(); first != words.end();) {
    const auto last = std::find_if(first, words.end(), is_private);
    if (std::none_of(first, last, [](const Word& word) { return word.is_technical; }))
      std::for_each(first, last, [](Word& word) { word.shown.reset(); });
    first = last == words.end() ? last : last + 1;
  }
}

std::string punctuation(std::string_view between) {
  if (between.size() <= kLongestPunctuation) return std::string(between);
  return contains(between, "\n") ? "\n" : " ";
}

std::string redact_path(std::string_view path, Placeholders& placeholders) {
  static const LazyRE2 kVersion = {R"(v\d)"};
  std::string out;
  for (const std::string_view step : split(path, '/'))
    out += (is_matched(*kVersion, step) ? std::string(step) : placeholders.label(step)) + "/";
  out.pop_back();
  return out;
}

}  // namespace

std::string public_phrases(std::string_view text, Placeholders& placeholders, Register words, const KnownWord& known) {
  if (text.size() > 2 * kLongestPhrased) {
    return fmt::format("{} {} {}", public_phrases(text.substr(0, kLongestPhrased), placeholders, words, known),
                       placeholders.of(text),
                       public_phrases(text.substr(text.size() - kLongestPhrased), placeholders, words, known));
  }
  const std::string clean = placeholders.without_keys(without_quoted_values(text, placeholders));
  std::vector<Word> found;
  for (const std::string_view word : words_in(clean))
    found.emplace_back(weigh(word, placeholders, words, known)).span = span_of(word, clean);
  if (words != Register::own) {
    hide_loose_numbers(found);
    hide_runs_without_technical_word(found);
  }

  std::string out;
  std::size_t copied = 0;
  for (auto word = found.begin(); word != found.end(); ++word) {
    const std::size_t begin = word->span.begin;
    out += punctuation(Span{copied, begin}.in(clean));
    while (!word->shown && word + 1 != found.end() && !(word + 1)->shown) ++word;
    copied = word->span.end;
    out += word->shown ? *word->shown : placeholders.of(Span{begin, copied}.in(clean));
  }
  return out + punctuation(std::string_view(clean).substr(copied));
}

std::string redact_launch_flags(std::string_view flags, Placeholders& placeholders) {
  std::string out;
  std::size_t copied = 0;
  bool is_key = false;
  bool is_address = false;
  for (const std::string_view word : words_in(flags)) {
    const Span span = span_of(word, flags);
    const std::string_view between = Span{std::exchange(copied, span.end), span.begin}.in(flags);
    out += between;
    // A flag may take several keys. In a log the next setting follows a comma.
    is_key = is_key && !is_option(word) && !(contains(between, ",") && is_label(word));
    if (is_key) {
      out += placeholders.of(word);
    } else if (placeholders.keeps(kSetup)) {
      out += word;
    } else {
      const bool is_hidden = is_address && !is_option(word) && !is_public_host(word);
      const Word weighed = is_hidden ? Word() : weigh(word, placeholders, Register::common, nullptr);
      out += weighed.shown ? *weighed.shown : placeholders.of(word);
    }
    is_key = (is_key && between != "=") || trace::is_credential_name(word);
    is_address = word.ends_with("host") || contains(word, "addr");
  }
  return placeholders.without_keys(out.append(flags.substr(copied)));
}

std::string redact_url(std::string_view url, Placeholders& placeholders) {
  static const LazyRE2 kParts = {R"((?s)(?:(https?://)([^/?]*))?([^?]*)(?:\?(.*))?)", RE2::Latin1};
  std::string clean(url);
  trace::Secrets().take_from_url(clean);
  if (placeholders.keeps(kSetup)) return placeholders.without_keys(clean);
  std::string out;
  std::string host;
  std::string path;
  std::string query;
  RE2::FullMatch(clean, *kParts, &out, &host, &path, &query);
  out += host.empty() || is_public_host(host) ? host : placeholders.of(host) + ".invalid";
  out += redact_path(path, placeholders);
  char separator = '?';
  for (const std::string_view parameter : query.empty() ? std::vector<std::string_view>() : split(query, '&')) {
    const std::size_t equals = parameter.find('=');
    out += std::exchange(separator, '&') + placeholders.label(parameter.substr(0, equals));
    if (equals != std::string_view::npos) out += "=" + placeholders.label(parameter.substr(equals + 1));
  }
  return out;
}

std::string redact_stated_name(std::string_view name, Placeholders& placeholders) {
  constexpr std::size_t kLongestName = 200;
  static const LazyRE2 kName = {R"(\(?(@?\w[\w.-]*/)?\w[\w.+-]*(:[a-zA-Z][\w.-]*)?\)?[,:]?)"};
  static const LazyRE2 kAddress = {R"((?i).*(\d+\.\d+\.\d+\.\d+|\.(com|org|net|io|local|lan|internal|corp)\b).*)"};
  static const LazyRE2 kWeights = {R"(.*[/\\](\w[\w.+-]*\.gguf))"};
  std::string clean = placeholders.without_keys(name);
  if (placeholders.keeps(kSetup)) return clean;
  if (std::string file; RE2::FullMatch(clean, *kWeights, &file)) return file;
  const auto is_name = [](std::string_view word) { return is_matched(*kName, word) && !is_matched(*kAddress, word); };
  if (clean.size() <= kLongestName && std::ranges::all_of(split(clean, ' '), is_name)) return clean;
  const std::string_view last_step = std::string_view(clean).substr(clean.find_last_of("/\\") + 1);
  if (last_step.size() == clean.size()) return public_phrases(clean, placeholders);
  return is_label(last_step) ? fmt::format("{}/{}", placeholders.of(clean), last_step) : placeholders.text(clean);
}

}  // namespace tooltrace::redact
