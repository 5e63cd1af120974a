#include <re2/re2.h>

#include <array>

#include "dsml/quotation.hpp"
#include "dsml/written.hpp"

namespace tooltrace::dsml {
namespace {

bool is_quoted(std::string_view text, std::size_t position) {
  const std::string_view before = text.substr(0, position);
  Quotation quotation;
  for (std::size_t at = 0; at < before.size(); ++at) at = quotation.skip_prose(before, at, true);
  return quotation.is_open();
}

}  // namespace

std::optional<Span> find_foreign_call(std::string_view content, const Toolset& tools) {
  // Each captures the tool's name, and what stands before it is as little as tells a call from a mention.
  static const std::array<LazyRE2, 7> kNotations = {
      LazyRE2{R"re((?m)(?:^|[.!:>\[\]=]|(?i:\b(?:call\w*|tool|function|invok\w+|us(?:e|ing)|run\w*)) )[ \t*]*)re"
              R"re(([\w.-]+)(?: with \w+)?[ \t]*:?\s*\(?\s*\{\s*(?:"[^"\n]*"\s*:|\}))re"},
      LazyRE2{R"re((?im)^[ \t]*(?:action|tool):[ \t]*([\w.-]+)\s+(?:action input|input|arg\w*|param\w*):)re"},
      LazyRE2{R"re((?s)\{\s*"(?:arg\w*|param\w*|input)"\s*:.*"(?:name|tool)"\s*:\s*"([\w.-]+)"\s*\})re"},
      LazyRE2{R"re((?m)^[ \t]*([\w.-]+)\(\s*\{?\s*\w+\s*[=:])re"},
      LazyRE2{R"re(\{\s*"(?:name|tool|tool_name|function)"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arg\w*|param\w*|input)")re"},
      LazyRE2{
          R"re(<(?:function=|(?:function|tool\w*) name="|tool_call>\s*|tool_name>|｜tool▁(?:sep|call▁begin)｜>)([\w.-]+))re"},
      LazyRE2{R"re((?m)^[ \t]*<([\w.-]+)(?:>\s*[<{]| \w+="))re"},
  };
  // A call ends the turn. Prose that goes on after one is talking about it.
  const std::string_view text = trim(content);
  if (text.empty() || !contains("})]>;", text.substr(text.size() - 1))) return std::nullopt;
  for (const LazyRE2& notation : kNotations) {
    re2::StringPiece rest(text.data(), text.size());
    for (re2::StringPiece name; RE2::FindAndConsume(&rest, *notation, &name);) {
      if (tools.find({name.data(), name.size()}) == nullptr) continue;
      const std::size_t begin = span_of({name.data(), name.size()}, content).begin;
      if (is_quoted(content, begin)) break;
      return Span{begin, span_of(text, content).end};
    }
  }
  return std::nullopt;
}

}  // namespace tooltrace::dsml
