#include "dsml/enclosure.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <utility>

#include "dsml/quotation.hpp"
#include "support/text.hpp"

namespace tooltrace::dsml {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

/// What stands in closed code spans and fences opens nothing outside them, so each becomes one word.
std::string without_code(std::string_view prose) {
  std::string kept;
  std::string code;
  Quotation quotation;
  for (std::size_t at = 0; at < prose.size();) {
    const std::size_t end =
        contains("`~", prose.substr(at, 1)) ? std::min(prose.find_first_not_of(prose[at], at), prose.size()) : at + 1;
    const bool was_in_code = quotation.is_in_code();
    quotation.skip_prose(prose.substr(0, end), at, true);
    const std::string_view piece = Span{at, end}.in(prose);
    if (quotation.is_in_code()) {
      code += piece;
    } else if (was_in_code) {
      // A span that ends without its backtick was none.
      const bool was_closed = piece[0] == '`' || contains(code, "```") || contains(code, "~~~");
      kept.append(was_closed ? "code" : code).append(piece[0] == '`' ? "" : piece);
      code.clear();
    } else {
      kept += piece;
    }
    at = end;
  }
  return kept + code;
}

bool has_unpaired_mark(std::string_view prose) {
  using Marks = std::pair<std::string_view, std::string_view>;
  constexpr auto kMarks = std::to_array<Marks>({{"<!--", "-->"},
                                                {"<![CDATA[", "]]>"},
                                                {"/*", "*/"},
                                                {R"(""")", R"(""")"},
                                                {"'''", "'''"},
                                                {"“", "”"},
                                                {"«", "»"},
                                                {"「", "」"},
                                                {"[code]", "[/code]"},
                                                {"[quote]", "[/quote]"},
                                                {"\\begin{", "\\end{"}});
  return std::ranges::any_of(kMarks, [prose](const Marks& marks) {
    for (std::size_t at = prose.find(marks.first); at != kNotFound; at = prose.find(marks.first, at)) {
      const bool is_glob =
          marks.first == "/*" && ((at > 0 && !is_space(prose[at - 1])) || prose.substr(at).starts_with("/*."));
      at += marks.first.size();
      if (is_glob) continue;
      at = prose.find(marks.second, at);
      if (at == kNotFound) return true;
      at += marks.second.size();
    }
    return false;
  });
}

/// `line[tag]` runs from `<` to `>`. A bare tag inside a sentence, or the `<int>` of a type, is only a word.
bool opens_element(std::string_view line, Span tag, std::string_view name) {
  constexpr auto kEmpty = std::to_array<std::string_view>({"br", "hr", "img", "input", "link", "meta", "think"});
  constexpr auto kQuoting = std::to_array<std::string_view>({"pre", "code", "blockquote", "q", "samp", "textarea"});
  if (tag.in(line).ends_with("/>") || contains(name, "://") || contains(name, "@") ||
      std::ranges::count(kEmpty, name) > 0)
    return false;
  if (std::ranges::count(kQuoting, name) > 0 || contains(tag.in(line), "=\"") || contains(tag.in(line), "='"))
    return true;
  const bool has_content = tag.end == line.size() || is_name_character(line[tag.end]);
  return tag.begin == 0 || (has_content && !is_name_character(line[tag.begin - 1]));
}

bool has_open_element(std::string_view prose) {
  std::unordered_map<std::string, std::size_t> open;
  while (!prose.empty()) {
    const std::string_view line = trim(take_line(prose));
    for (std::size_t at = line.find('<'); at != kNotFound; at = line.find('<', at + 1)) {
      const std::size_t end = line.find_first_of("<>", at + 1);
      if (end == kNotFound || line[end] != '>') continue;
      const bool closes = line[at + 1] == '/';
      const std::string_view inside = Span{at + (closes ? 2 : 1), end}.in(line);
      const std::string name = lower(inside.substr(0, inside.find(' ')));
      if (name.empty() || (static_cast<unsigned char>(name[0]) < 0x80 && !is_letter(name[0]) && name[0] != '|'))
        continue;
      if (closes && open[name] > 0) --open[name];
      if (!closes && opens_element(line, {at, end + 1}, name)) ++open[name];
    }
  }
  return std::ranges::any_of(open, [](const auto& element) { return element.second > 0; });
}

bool has_open_here_document(std::string_view prose) {
  std::string_view awaited;
  while (!prose.empty()) {
    const std::string_view line = trim(take_line(prose));
    if (!awaited.empty()) {
      if (line == awaited) awaited = {};
    } else if (const std::size_t at = line.find("<<"); at != kNotFound) {
      const std::string_view rest = line.substr(std::min(line.find_first_not_of("<-~ '\"", at), line.size()));
      const std::string_view word = rest.substr(0, rest.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_"));
      if (word.size() > 1) awaited = word;
    }
  }
  return !awaited.empty();
}

/// A straight quote opens before a word and closes after one. A blank line ends a stray one.
bool ends_in_open_quote(std::string_view prose) {
  prose = trim(prose);
  const std::size_t quote = prose.rfind('"');
  if (quote == kNotFound || contains(prose.substr(quote), "\n\n")) return false;
  const std::string_view paragraph = prose.substr(prose.rfind("\n\n", quote) + 1);
  return std::ranges::count(paragraph, '"') % 2 == 1 && (quote == 0 || !is_name_character(prose[quote - 1]));
}

bool last_line_runs_on(std::string_view prose) {
  const std::string_view words = trim(prose);
  if (words.empty()) return false;
  const std::string_view line = trim(words.substr(words.rfind('\n') + 1));
  const bool is_adjacent = std::ranges::count(prose.substr(span_of(words, prose).end), '\n') < 2;
  const bool ends_in_opener = contains("([{`", line.substr(line.size() - 1)) || line == "'" || line.ends_with(" '");
  return ends_in_opener || (is_adjacent && line.starts_with('>'));
}

}  // namespace

bool leaves_enclosure_open(std::string_view prose) {
  const std::string plain = without_code(prose);
  return has_unpaired_mark(plain) || has_open_element(plain) || has_open_here_document(plain) ||
         ends_in_open_quote(plain) || last_line_runs_on(plain);
}

}  // namespace tooltrace::dsml
