#include "dsml/written.hpp"

#include <algorithm>

#include "conversation/schema.hpp"
#include "dsml/enclosure.hpp"
#include "dsml/scanner.hpp"
#include "dsml/tokens.hpp"
#include "json/string.hpp"

namespace tooltrace::dsml {
namespace {

std::string_view without_eos(std::string_view text) {
  text = trim(text);
  if (text.ends_with(kEos)) text.remove_suffix(kEos.size());
  return text;
}

/// Whether `text` closes a quotation that it did not open.
bool closes_quotation(std::string_view text) {
  std::size_t runs = 0;
  for (std::size_t at = text.find('`'); at != std::string_view::npos;
       at = text.find('`', text.find_first_not_of('`', at)))
    ++runs;
  return runs % 2 == 1 || contains(text, "</code>") || contains(text, "</pre>");
}

/// Whether `blocks` are all the markup of `content`, apart from tags that a sentence names. A stream cannot wait to see
/// whether a think mark follows, so this reads the content without regard to one.
bool is_all_markup_of(std::string_view content, const std::vector<Block>& blocks, const Toolset& tools) {
  std::vector<Block> all = scan(content);
  std::erase_if(all, [&](const Block& block) {
    return block.tag_count == 1 && block.invokes.empty() && !is_attempt(content, block, tools);
  });
  return std::ranges::equal(all, blocks, {}, &Block::span, &Block::span);
}

/// With no string attribute, only the schema can tell `15` from "15".
bool reads_as_json(std::string_view value, const std::string& name, json::Value schema, bool& ambiguous) {
  const json::Document as_json(value);
  if (as_json.error() || !property_accepts(schema, name, as_json.root())) return false;
  const std::string quoted = json::quote(value);
  const json::Document as_text(quoted);
  const bool either = property_accepts(schema, name, as_text.root());
  ambiguous = ambiguous || either;
  return !either;
}

void read_parameters(std::string_view text, const Invoke& invoke, json::Value schema, WrittenCall& written) {
  std::string& arguments = written.call.arguments = "{";
  for (const Parameter& parameter : invoke.parameters) {
    if (arguments.size() > 1) arguments += ", ";
    json::append_quoted(arguments, parameter.name);
    arguments += ": ";
    const std::string_view value = parameter.value.in(text);
    if (parameter.form == Parameter::Form::json && json::Document(value).error() && !written.flaw) {
      written.flaw = {CallFlaw::Kind::not_json, parameter.name + " has string=\"false\", but its value is not JSON"};
    }
    if (parameter.form == Parameter::Form::json || (parameter.form == Parameter::Form::unstated &&
                                                    reads_as_json(value, parameter.name, schema, written.ambiguous))) {
      arguments += value;
    } else {
      json::append_quoted(arguments, value);
    }
    if (!parameter.encloses) continue;
    written.ambiguous = true;
    const bool given =
        std::ranges::find(invoke.parameters, *parameter.encloses, &Parameter::name) != invoke.parameters.end();
    if (!given && schema["properties"][*parameter.encloses].exists() && !written.damage) {
      written.damage = {Departure::Kind::parameter_unclosed, parameter.value};
    }
  }
  arguments += '}';
}

Written judge(std::string_view text, std::vector<Block> blocks, const Toolset& tools) {
  Written written{.text = text, .blocks = std::move(blocks)};
  std::erase_if(written.blocks, [&](const Block& block) { return !is_attempt(text, block, tools); });
  for (const Block& block : written.blocks) {
    for (const Invoke& invoke : block.invokes) written.calls.push_back(read_invoke(text, invoke, tools));
  }
  return written;
}

/// Markup in the middle of the reasoning is the model thinking about a call.
Written judge_end_of_reasoning(std::string_view text, std::size_t end, std::vector<Block> blocks, bool has_content,
                               const Toolset& tools) {
  auto first = blocks.end();
  while (first != blocks.begin() && without_eos(Span{std::prev(first)->span.end, end}.in(text)).empty()) {
    end = (--first)->span.begin;
  }
  blocks.erase(blocks.begin(), first);
  Written written = judge(text, std::move(blocks), tools);
  written.in_reasoning = true;
  // An unclosed tag reaches the end from anywhere, so beside an answer it proves nothing.
  return has_content && written.damage() ? Written{.text = text} : written;
}

bool is_inside_complete_invoke(std::string_view raw, std::size_t at) {
  return std::ranges::any_of(scan(raw), [at](const Block& block) {
    return std::ranges::any_of(block.invokes, [at](const Invoke& invoke) {
      return invoke.is_complete() && invoke.span.begin < at && at < invoke.span.end;
    });
  });
}

}  // namespace

WrittenCall read_invoke(std::string_view text, const Invoke& invoke, const Toolset& tools) {
  WrittenCall written{.call = {.name = invoke.name}, .span = invoke.span, .damage = invoke.damage};
  const Tool* tool = tools.find(invoke.name);
  if (tool != nullptr) {
    written.call.name = tool->name;
    written.call.name_space = tool->name_space;
    written.call.custom = written.ambiguous = tool->custom;
  }
  if (invoke.json_body) {
    written.call.arguments = trim(invoke.json_body->in(text));
  } else {
    read_parameters(text, invoke, tool == nullptr ? json::Value() : tool->schema, written);
  }
  if (!written.flaw) written.flaw = check_call(written.call, tools);
  return written;
}

bool is_attempt(std::string_view text, const Block& block, const Toolset& tools) {
  const std::string_view after = text.substr(block.span.end);
  constexpr std::size_t kLookAhead = 4096;
  if (trim(after.substr(0, kLookAhead)).starts_with('`') && closes_quotation(after.substr(0, kLookAhead))) return false;
  if (!block.has_token) {
    const auto is_declared = [&](const Invoke& invoke) { return invoke.closed && tools.find(invoke.name) != nullptr; };
    return std::ranges::any_of(block.invokes, is_declared) || (block.tag_count > 1 && without_eos(after).empty());
  }
  const std::size_t next = after.find_first_not_of(" \t\r");
  const bool sentence_goes_on = next != std::string_view::npos && after[next] != '\n' && after[next] != '<';
  const bool follows_words = block.span.begin > 0 && text[block.span.begin - 1] != '\n';
  const bool is_lone_tag = block.tag_count == 1 && (block.invokes.empty() || !block.invokes[0].closed);
  return !(is_lone_tag && sentence_goes_on && follows_words);
}

std::optional<Departure> Written::departure(std::initializer_list<Departure::Kind> kinds) const {
  for (const Block& block : blocks) {
    const auto found = std::ranges::find_first_of(block.departures, kinds, {}, &Departure::kind);
    if (found != block.departures.end()) return *found;
  }
  return std::nullopt;
}

std::optional<Departure> Written::damage() const {
  for (const WrittenCall& call : calls) {
    if (call.damage) return call.damage;
  }
  for (const Block& block : blocks) {
    const auto found = std::ranges::find_if(block.departures, &Departure::is_damage);
    if (found != block.departures.end()) return *found;
  }
  return std::nullopt;
}

bool Written::is_safe_to_run() const {
  return !calls.empty() && !damage() &&
         std::ranges::all_of(calls, [](const WrittenCall& call) { return call.is_sound() && !call.ambiguous; }) &&
         std::ranges::none_of(blocks, [](const Block& block) { return block.invokes.empty(); });
}

bool Written::is_placed_as_calls() const {
  if (blocks.empty()) return false;
  std::size_t end = blocks.front().span.begin;
  for (const Block& block : blocks) {
    if (!starts_line(text, block) || !is_blank(Span{end, block.span.begin}.in(text))) return false;
    end = block.span.end;
  }
  std::string_view rest = without_eos(text.substr(end));
  if (in_reasoning && rest == kThinkEnd) rest = {};
  const std::string_view before = text.substr(0, blocks.front().span.begin);
  // A wrapper that was skipped as quoted takes the invokes after it along.
  const std::string_view last_line = trim(before).substr(trim(before).rfind('\n') + 1);
  const bool follows_wrapper =
      blocks.front().wrapper == Wrapper::none && last_line.ends_with('>') && contains(last_line, "DSML");
  return rest.empty() && !follows_wrapper && !leaves_enclosure_open(before);
}

bool Written::has_echo(const RequestEchoes& echoes) const {
  return std::ranges::any_of(blocks, [&](const Block& block) {
    return std::ranges::any_of(block.invokes, [&](const Invoke& invoke) { return echoes.holds(text, invoke); });
  });
}

bool Written::is_quotation(const RequestEchoes& echoes) const {
  const auto is_shown = [&](const Invoke& invoke) { return invoke.is_complete() && echoes.holds(text, invoke); };
  return !calls.empty() && !is_placed_as_calls() &&
         std::ranges::all_of(blocks, [&](const Block& block) { return std::ranges::all_of(block.invokes, is_shown); });
}

Written read_leaked(std::string_view reasoning, std::string_view content, const Toolset& tools) {
  if (contains(content, "<")) {
    // A server with no reasoning parser leaves the think block in the content.
    Written written = read_completion(content, false, tools);
    if (!written.empty()) return written;
  }
  if (!contains(reasoning, "<")) return {.text = content};
  return judge_end_of_reasoning(reasoning, reasoning.size(), scan(reasoning), !is_blank(content), tools);
}

Written read_recoverable(std::string_view reasoning, std::string_view content, const Toolset& tools,
                         const RequestEchoes& echoes) {
  Written written = read_leaked(reasoning, content, tools);
  if (!written.is_safe_to_run() || !written.is_placed_as_calls()) return {};
  const bool is_alone = written.in_reasoning ? written.text.data() == reasoning.data() && is_blank(content) &&
                                                   is_blank(reasoning.substr(written.blocks.back().span.end))
                                             : is_all_markup_of(content, written.blocks, tools);
  const auto ends_in_whole_tag = [&](const Block& block) { return trim(block.span.in(written.text)).ends_with('>'); };
  const auto is_checked = [&](const WrittenCall& each) { return is_fully_checked(each.call, tools); };
  const bool is_safe = is_alone && std::ranges::all_of(written.blocks, ends_in_whole_tag) &&
                       std::ranges::all_of(written.calls, is_checked) && !written.has_echo(echoes);
  return is_safe ? written : Written{};
}

std::optional<std::size_t> find_reasoning_end(std::string_view raw) {
  const std::size_t mark = raw.find(kThinkEnd);
  return mark == std::string_view::npos || is_inside_complete_invoke(raw, mark) ? std::nullopt : std::optional(mark);
}

Written read_completion(std::string_view raw, bool has_reasoning, const Toolset& tools) {
  Scanner scanner(has_reasoning || find_reasoning_end(raw));
  scanner.finish(raw);
  std::vector<Block> blocks = scanner.take_blocks();
  const std::optional<Span> think_end = scanner.think_end();
  if (!think_end) {
    Written written = judge(raw, std::move(blocks), tools);
    written.in_reasoning = has_reasoning;
    return written;
  }
  const auto content_begins = std::ranges::find(blocks, false, &Block::in_reasoning);
  Written written = judge(raw, {content_begins, blocks.end()}, tools);
  if (!written.empty()) return written;
  blocks.erase(content_begins, blocks.end());
  return judge_end_of_reasoning(raw, think_end->begin, std::move(blocks),
                                !without_eos(raw.substr(think_end->end)).empty(), tools);
}

}  // namespace tooltrace::dsml
