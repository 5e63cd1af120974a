#include "dsml/strict_parser.hpp"

#include <algorithm>
#include <unordered_set>

#include "dsml/tokens.hpp"
#include "json/string.hpp"

namespace tooltrace::dsml {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

class Parser {
 public:
  Parser(std::string_view text, const Dialect& dialect, Message& message)
      : text_(text),
        dialect_(dialect),
        message_(message),
        start_("\n\n" + Dialect::opener(dialect.block)),
        block_closer_(Dialect::closer(dialect.block) + ">"),
        invoke_opener_(Dialect::opener(dialect.invoke)),
        invoke_closer_(Dialect::closer(dialect.invoke)),
        parameter_opener_(Dialect::opener(dialect.parameter)),
        parameter_closer_(Dialect::closer(dialect.parameter).substr(1)) {}

  std::optional<Rejection> run(bool thinking) {
    const std::string_view reasoning = thinking ? until(kThinkEnd, start_) : text_.substr(0, 0);
    if (thinking && met_ != kThinkEnd)
      return reject("missing_think_end", end_of(reasoning), "the reasoning is not closed by </think>");
    const std::string_view content = until(start_, kEos);
    if (met_.empty())
      return reject("missing_eos", end_of(content), "the completion does not end with " + std::string(kEos));
    if (met_ == start_) {
      if (std::optional<Rejection> rejection = read_block()) return rejection;
      if (const std::string_view rest = until(kEos); !rest.empty())
        return reject("text_after_calls", rest, "text follows the block");
    }
    if (at_ < text_.size())
      return reject("text_after_eos", text_.substr(at_), "text follows the end of the completion");
    for (const std::string_view part : {reasoning, content}) {
      for (const std::string_view token : {kDsml, kBos, kEos, kThink, kThinkEnd}) {
        const std::size_t found = find_rare(part, token);
        if (found != kNowhere)
          return reject("special_token_in_text", part.substr(found), "the text holds " + std::string(token));
      }
    }
    message_.reasoning.text = reasoning;
    message_.text = content;
    return std::nullopt;
  }

 private:
  static std::string_view end_of(std::string_view part) { return part.substr(part.size()); }

  [[nodiscard]] Rejection reject(std::string_view name, std::string_view where, std::string detail) const {
    return {name, span_of(where, text_).begin, std::move(detail)};
  }

  /// Reads through the earlier of the two, or to the end. `likely` is searched first, so that a text lacking the other
  /// is not read to its end again and again.
  std::string_view until(std::string_view likely, std::string_view other = {}) {
    const std::string_view rest = text_.substr(at_);
    std::size_t found = find_rare(rest, likely);
    met_ = found == kNowhere ? std::string_view() : likely;
    const std::size_t earlier = other.empty() ? kNowhere : find_rare(rest.substr(0, found), other);
    if (earlier != kNowhere) {
      found = earlier;
      met_ = other;
    }
    const std::string_view read = rest.substr(0, found);
    at_ += read.size() + met_.size();
    return read;
  }

  std::optional<Rejection> read_block() {
    while (at_ < text_.size()) {
      const std::string_view between = until(invoke_opener_, block_closer_);
      if (between != ">\n") return reject("block_format", between, "a tag must end in > and one line feed");
      if (met_ == block_closer_) break;
      if (met_.empty()) return reject("block_unclosed", end_of(between), "the block is never closed");
      if (std::optional<Rejection> rejection = read_invoke()) return rejection;
    }
    return std::nullopt;
  }

  std::optional<Rejection> read_invoke() {
    const std::string_view head = until_next_tag();
    std::string_view name = head.substr(std::min(head.find_first_not_of(" \t\n\r\f\v"), head.size()));
    if (name.ends_with("\n\n")) name.remove_suffix(1);
    constexpr std::string_view kBefore = "name=\"";
    constexpr std::string_view kAfter = "\">\n";
    if (!name.starts_with(kBefore) || !name.substr(kBefore.size()).ends_with(kAfter)) {
      return reject("invoke_format", head, "an invoke must open with name=\"…\"> and a line feed");
    }
    name = name.substr(kBefore.size(), name.size() - kBefore.size() - kAfter.size());
    Call& call = message_.calls.emplace_back(Call{.name = std::string(name), .arguments = "{"});
    keys_.clear();
    while (met_ == parameter_opener_) {
      if (std::optional<Rejection> rejection = read_parameter(call.arguments)) return rejection;
    }
    call.arguments += '}';
    const std::size_t separator = dialect_.has_rich_content ? name.find("::") : kNowhere;
    if (separator == kNowhere) return std::nullopt;
    call.name_space = name.substr(0, separator);
    call.name = name.substr(separator + 2);
    return contains(call.name, "::") ? std::optional(reject("bad_namespace", name, "a name may have one namespace"))
                                     : std::nullopt;
  }

  /// Both tags have the DSML token, so the nearest one that is either is found in one pass.
  std::string_view until_next_tag() {
    const std::string_view rest = text_.substr(at_);
    for (std::size_t at = rest.find('<'); at != kNowhere; at = rest.find('<', at + 1)) {
      for (const std::string_view tag : {std::string_view(parameter_opener_), std::string_view(invoke_closer_)}) {
        if (!rest.substr(at).starts_with(tag)) continue;
        met_ = tag;
        at_ += at + tag.size();
        return rest.substr(0, at);
      }
    }
    met_ = {};
    at_ = text_.size();
    return rest;
  }

  std::optional<Rejection> read_parameter(std::string& arguments) {
    constexpr std::string_view kBefore = " name=\"";
    constexpr std::string_view kFlag = "\" string=\"";
    const std::string_view whole = until(parameter_closer_);
    std::string_view rest = whole.substr(0, whole.size() - (whole.ends_with("<\n") ? 1 : 0));
    std::size_t key_end = rest.find(kFlag, kBefore.size());
    const auto flag_is = [&](std::string_view value) { return rest.substr(key_end + kFlag.size()).starts_with(value); };
    while (key_end != kNowhere && !flag_is("true\">") && !flag_is("false\">")) key_end = rest.find(kFlag, key_end + 1);
    if (!rest.starts_with(kBefore) || key_end == kNowhere || !rest.ends_with('<')) {
      return reject("parameter_format", whole,
                    R"(a parameter must open with name="…" string="true|false">, and be closed)");
    }
    const std::string_view key = Span{kBefore.size(), key_end}.in(rest);
    if (!keys_.insert(key).second) return reject("duplicate_parameter", key, "a parameter is given twice");
    const bool is_text = flag_is("true");
    const std::string_view value = Span{rest.find('>', key_end) + 1, rest.size() - 1}.in(rest);
    arguments.reserve(arguments.size() + key.size() + value.size() + (value.size() / 8) + kFlag.size());
    json::append_escaped(arguments += arguments.size() > 1 ? ", \"" : "\"", key);
    if (is_text) {
      json::append_escaped(arguments += "\": \"", value);
      arguments += '"';
    } else {
      arguments.append("\": ").append(value);
    }
    const std::string_view after = until_next_tag();
    return after == ">\n"
               ? std::nullopt
               : std::optional(reject("parameter_format", after, "a parameter must end in > and one line feed"));
  }

  std::string_view text_;
  const Dialect& dialect_;
  Message& message_;
  std::string start_;
  std::string block_closer_;
  std::string invoke_opener_;
  std::string invoke_closer_;
  std::string parameter_opener_;
  std::string parameter_closer_;
  std::size_t at_ = 0;
  /// What ended the last read; empty for the end of the text.
  std::string_view met_;
  std::unordered_set<std::string_view> keys_;
};

}  // namespace

Parsed parse_strictly(std::string_view text, const Dialect& dialect, bool thinking) {
  Parsed parsed;
  parsed.rejection = Parser(text, dialect, parsed.message).run(thinking);
  return parsed;
}

}  // namespace tooltrace::dsml
