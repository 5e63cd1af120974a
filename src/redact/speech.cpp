#include "redact/speech.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "agents/refusal_text.hpp"
#include "dsml/scanner.hpp"
#include "dsml/tokens.hpp"
#include "dsml/written.hpp"
#include "support/shell.hpp"

namespace tooltrace::redact {
namespace {

constexpr std::size_t kMostQuotable = 64;
constexpr std::size_t kRefusalBytes = 400;
constexpr int kMostWordsBeforeCommand = 8;

}  // namespace

std::string Speech::of_tags(std::string_view text, Span span) {
  std::string out;
  std::size_t copied = span.begin;
  for (std::size_t at = text.find('<', copied); at < span.end; at = text.find('<', std::max(at + 1, copied))) {
    const std::optional<dsml::Tag> tag = dsml::read_tag(text.substr(0, span.end), at, true).tag;
    if (!tag) continue;
    out += calls_.value(Span{copied, at}.in(text));
    out += calls_.tag(text, *tag, true);
    copied = tag->span.end;
  }
  return out + calls_.value(Span{copied, span.end}.in(text));
}

std::string Speech::of_block(std::string_view text, const dsml::Block& block) {
  std::string out;
  std::size_t copied = block.span.begin;
  const auto replace = [&](Span value, const std::string& replacement) {
    out += of_tags(text, {std::exchange(copied, value.end), value.begin}) + replacement;
  };
  for (const dsml::Invoke& invoke : block.invokes) {
    for (const dsml::Parameter& parameter : invoke.parameters) {
      const std::string_view value = parameter.value.in(text);
      if (parameter.value.begin < copied) continue;
      replace(parameter.value, parameter.form == dsml::Parameter::Form::json ? calls_.arguments(value, parameter.name)
                                                                             : calls_.value(value, parameter.name));
    }
    if (const auto& body = invoke.json_body; body && body->begin >= copied)
      replace(*body, calls_.arguments(body->in(text)));
  }
  return out + of_tags(text, {copied, std::max(copied, block.span.end)});
}

std::string Speech::around_calls(std::string_view text, const OnText& on_prose) {
  std::string out;
  std::size_t copied = 0;
  for (const dsml::Block& block : dsml::scan(text)) {
    // Without the words around it, quoted markup would read as a call. So it goes with them.
    if (!dsml::is_attempt(text, block, calls_.tools())) continue;
    out += replace_around_marks(Span{std::exchange(copied, block.span.end), block.span.begin}.in(text), on_prose);
    out += of_block(text, block);
  }
  return out + replace_around_marks(text.substr(copied), on_prose);
}

/// A call in some other notation is written as its name and a JSON object.
std::string Speech::of_prose(std::string_view text, Kinds kinds) {
  const std::optional<Span> call = dsml::find_foreign_call(text, calls_.tools());
  if (!call || placeholders_.keeps(kinds | kArguments)) return placeholders_.text(text, kinds);
  const std::string_view written = call->in(text);
  const auto is_in_name = [](char c) { return is_letter(c) || is_digit(c) || contains("_.-", {&c, 1}); };
  const std::string_view name(written.begin(), std::ranges::find_if_not(written, is_in_name));
  json::Document object;
  const bool is_json = object.parse_first(written.substr(std::min(written.find('{'), written.size()))).is_object();
  return fmt::format(
      "{}\n{} {}{}", trim(placeholders_.text(text.substr(0, call->begin), kinds)), calls_.tool_name(name),
      is_json ? calls_.arguments(object.root().raw()) : fmt::format(R"({{"{}": null}})", placeholders_.of(written)),
      text.substr(call->end));
}

std::string Speech::of_model(std::string_view text, Kinds kinds) {
  const bool is_quoting = !quoting_.empty() && quoting_.contains(placeholders_.digest_of(trim(text)));
  const auto part = [&](std::string_view words, Kinds its_kinds) {
    const auto on_prose = [&](std::string_view prose) {
      return its_kinds == kReasoning ? placeholders_.text(prose, its_kinds) : of_prose(prose, its_kinds);
    };
    return is_quoting ? replace_around_marks(words, on_prose) : around_calls(words, on_prose);
  };
  const std::optional<std::size_t> end = dsml::find_reasoning_end(text);
  if (!end) return part(text, kinds);
  return part(text.substr(0, *end), kReasoning) + part(text.substr(*end), kinds == kReasoning ? kReasoning : kAnswers);
}

std::string Speech::of_user(std::string_view text) {
  std::string out = placeholders_.text(text, kPrompts);
  if (is_blank(text) || placeholders_.keeps(kPrompts)) return out;
  const auto [quoted, is_new] = quotations_.try_emplace(placeholders_.digest_of(trim(text)));
  for (const Quotable& earlier : recent_) {
    if (is_new && contains(text, earlier.text) && !contains(out, earlier.replacement))
      quoted->second += " " + earlier.replacement;
  }
  return out.insert(span_of(trim(out), out).end, quoted->second);
}

std::string Speech::of_tool(std::string_view text) {
  if (trim(text) == "null") return std::string(text);
  std::string out = placeholders_.text(text, kResults);
  if (placeholders_.keeps(kResults)) return out;
  if (const std::optional<agents::Refusal> refusal = agents::refusal_in(text)) {
    const std::string_view opening = trim(text).substr(0, std::min(trim(text).find('\n'), kRefusalBytes));
    const std::string words = public_phrases(opening, placeholders_, Register::common, [this](std::string_view word) {
      return calls_.is_declared_name(word) || undeclared_.contains(word) ? std::optional(calls_.tool_name(word))
                                                                         : std::nullopt;
    });
    if (agents::refusal_in(words) == refusal)
      return opening == trim(text) ? words : fmt::format("{}\n{}", words, trim(out));
  }
  if (agents::reads_like_error(text)) return fmt::format("error: {}", trim(out));
  // A short result that names an undeclared tool is its refusal in some other language.
  const auto named =
      std::ranges::find_if(undeclared_, [text](const std::string& name) { return agents::may_refuse(text, name); });
  return named == undeclared_.end() ? out : fmt::format("{} {}", trim(out), calls_.tool_name(*named));
}

std::string Speech::of_server(std::string_view text, Register words) {
  if (placeholders_.keeps(kErrors)) return placeholders_.without_keys(text);
  // What it quotes of a completion keeps its markup, to the end of that.
  if (const std::size_t token = text.find(dsml::kDsml);
      token != std::string_view::npos && text.rfind('<', token) < token) {
    const Span markup{text.rfind('<', token), std::min(text.find('>', text.rfind(dsml::kDsml)), text.size() - 1) + 1};

    return of_server(text.substr(0, markup.begin), words) + calls_.value(markup.in(text)) +
           of_server(text.substr(markup.end), words);
  }
  return public_phrases(text, placeholders_, words, [this](std::string_view word) -> std::optional<std::string> {
    if (calls_.is_declared_name(word) && !is_label(word)) return calls_.tool_name(word);
    return ids_.contains(placeholders_.digest_of(word)) ? std::optional(placeholders_.id(word)) : std::nullopt;
  });
}

std::string Speech::of_command(std::string_view line) {
  const std::string plain = without_quoting(std::string(line));
  std::size_t space = plain.find(' ');
  for (int words = 0; words < kMostWordsBeforeCommand && space != std::string::npos;
       ++words, space = plain.find(' ', space + 1)) {
    const auto known = commands_.find(placeholders_.digest_of(std::string_view(plain).substr(space + 1)));
    if (known != commands_.end())
      return placeholders_.text(std::string_view(plain).substr(0, space + 1), kArguments) + known->second;
  }
  return placeholders_.text(line, kArguments);
}

std::string Speech::id(std::string_view id) {
  ids_.insert(placeholders_.digest_of(id));
  return placeholders_.id(id);
}

void Speech::note(std::string_view text, std::string replacement) {
  if (text.empty()) return;
  if (recent_.size() == kMostQuotable) recent_.pop_front();
  recent_.push_back({std::string(text), std::move(replacement)});
}

void Speech::note_call(const Call& call) {
  if (is_distinctive_id(call.id)) note(call.id, id(call.id));
  if (!calls_.is_declared_name(call.name) && is_identifier(call.name) && undeclared_.size() < kMostQuotable)
    undeclared_.insert(call.name);
  const json::Document arguments(call.json());
  for (const json::Member argument : arguments.root().members()) {
    const std::string text = argument.value.string();
    if (!text.empty())
      commands_.try_emplace(placeholders_.digest_of(without_quoting(text)), calls_.value(text, argument.key.string()));
  }
}

void Speech::note_result(std::string_view text) { note(opening_words(text), std::string(trim(of_tool(text)))); }

}  // namespace tooltrace::redact
