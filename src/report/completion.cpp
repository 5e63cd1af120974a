#include "report/completion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsml/scanner.hpp"
#include "dsml/tokens.hpp"
#include "dsml/written.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kRadius = 40;

/// The scanner passes over layout, which the strict parser does not.
bool has_exact_layout(std::string_view text, const dsml::Block& block) {
  const auto is_gap = [&](std::size_t begin, std::size_t end) { return Span{begin, end}.in(text) == "\n"; };
  bool exact = text.substr(0, block.span.begin).ends_with("\n\n");
  for (const dsml::Invoke& invoke : block.invokes) {
    exact =
        exact && text.substr(0, invoke.span.begin).ends_with(">\n") && text.substr(invoke.span.end).starts_with("\n<");
    for (const dsml::Parameter& parameter : invoke.parameters) {
      const std::size_t opener = text.rfind('<', parameter.value.begin - 1);
      const std::size_t after = std::min(text.find('>', parameter.value.end), text.size() - 1) + 1;
      exact = exact && text.substr(0, opener).ends_with(">\n") &&
              is_gap(after, std::min(text.find('<', after), text.size()));
    }
  }
  return exact;
}

class Departures {
 public:
  Departures(std::string_view text, const dsml::Dialect& dialect) : text_(text), dialect_(dialect) {}

  [[nodiscard]] const json::Array& list() const { return list_; }

  void add(std::string_view code, std::string_view description, std::size_t offset, bool is_damage = false) {
    list_.add(json::Object()
                  .add("code", code)
                  .add("description", description)
                  .add("damage", is_damage)
                  .add("offset", offset)
                  .add("excerpt", around(text_, offset, kRadius)));
  }

  void check(const dsml::Block& block) {
    for (const dsml::Departure& departure : block.departures)
      add(departure.code(), departure.description(), departure.span.begin, departure.is_damage());
    const bool is_known_wrapper = block.wrapper != dsml::Wrapper::none && block.wrapper != dsml::Wrapper::misspelt;
    if (is_known_wrapper && block.wrapper != dialect_.wrapper)
      add("other-dialect", "the tags are another version's", block.span.begin);
    if (block.departures.empty() && !has_exact_layout(text_, block))
      add("loose-layout", "the white space around a tag is not the format's", block.span.begin);
  }

  void check(const dsml::Invoke& invoke, const dsml::WrittenCall& written) {
    if (written.flaw && written.flaw->kind == CallFlaw::Kind::not_json)
      add("value-not-json", written.flaw->detail, invoke.span.begin, true);
    if (std::ranges::any_of(invoke.parameters, [](const dsml::Parameter& each) { return each.encloses.has_value(); }))
      add("parameter-in-value", "a value holds another parameter's opening tag", invoke.span.begin, true);
  }

  void check_content(Span content) {
    for (const std::string_view token : {dsml::kBos, dsml::kEos, dsml::kThink, dsml::kThinkEnd}) {
      if (const std::size_t at = content.in(text_).find(token); at != std::string_view::npos)
        add("special-token-in-text", "the content holds a special token", content.begin + at);
    }
  }

 private:
  std::string_view text_;
  const dsml::Dialect& dialect_;
  json::Array list_;
};

Call with_namespace(Call call, const dsml::Dialect& dialect) {
  if (const std::size_t separator = call.name.find("::"); dialect.has_rich_content && separator != std::string::npos) {
    call.name_space = call.name.substr(0, separator);
    call.name.erase(0, separator + 2);
  }
  return call;
}

}  // namespace

json::Object message_json(const Message& message) {
  json::Array calls;
  for (const Call& call : message.calls) {
    json::Object entry;
    entry.add("type", "function")
        .add("function", json::Object().add("name", call.name).add("arguments", call.arguments));
    calls.add(entry.add_filled("namespace", call.name_space));
  }
  return json::Object()
      .add("role", "assistant")
      .add("content", message.text)
      .add("reasoning_content", message.reasoning.text)
      .add("tool_calls", calls);
}

json::Object scan_json(std::string_view completion, const dsml::Dialect& dialect, bool thinking) {
  const std::string_view text = completion.substr(0, completion.rfind(dsml::kEos));
  Departures departures(completion, dialect);
  dsml::Scanner scanner(thinking);
  scanner.finish(text);
  const Span think_end = scanner.think_end().value_or(thinking ? Span{text.size(), text.size()} : Span{});
  if (thinking && !scanner.think_end())
    departures.add("think-unclosed", "the reasoning is not closed by </think>", text.size());
  Message message;
  std::size_t copied = 0;
  const auto copy_until = [&](std::size_t end) {
    if (copied < think_end.begin) message.reasoning.text += Span{copied, std::min(end, think_end.begin)}.in(text);
    if (end <= think_end.end) return;
    const Span content{std::max(copied, think_end.end), end};
    message.text += content.in(text);
    departures.check_content(content);
  };
  for (const dsml::Block& block : dsml::read_completion(text, thinking, *Toolset::none()).blocks) {
    departures.check(block);
    if (block.invokes.empty() || !std::ranges::all_of(block.invokes, &dsml::Invoke::is_complete)) continue;
    for (const dsml::Invoke& invoke : block.invokes) {
      dsml::WrittenCall written = dsml::read_invoke(text, invoke, *Toolset::none());
      departures.check(invoke, written);
      message.calls.push_back(with_namespace(std::move(written.call), dialect));
    }
    const bool is_set_off = Span{copied, block.span.begin}.in(text).ends_with("\n\n");
    copy_until(block.span.begin - (is_set_off ? 2 : 0));
    copied = block.span.end;
  }
  if (!message.calls.empty() && copied < text.size() && copied > think_end.begin)
    departures.add("text-after-calls", "text follows the block", copied);
  copy_until(text.size());
  if (const std::size_t end = text.size() + dsml::kEos.size(); end < completion.size())
    departures.add("text-after-eos", "text follows the end of the completion, and is left out", end);
  return message_json(message).add("departures", departures.list());
}

std::string rejection_text(const dsml::Rejection& rejection, std::string_view input) {
  const std::string_view before = input.substr(0, rejection.offset);
  return fmt::format("{} at byte {} (line {}): {}: {}", rejection.name, rejection.offset,
                     std::ranges::count(before, '\n') + 1, rejection.detail, around(input, rejection.offset, kRadius));
}

}  // namespace tooltrace::report
