#include "import/curl.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <vector>

#include "import/shape.hpp"
#include "json/string.hpp"
#include "protocol/wire.hpp"
#include "support/error.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace tooltrace::import {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view without_prompt(std::string_view text) {
  static const LazyRE2 kPrompt = {R"((?:\S*[$%#>❯] +)?)"};
  re2::StringPiece rest(text.data(), text.size());
  RE2::Consume(&rest, *kPrompt);
  return {rest.data(), rest.size()};
}

/// Splits a command into words as a shell would.
class Words {
 public:
  explicit Words(std::string_view& text) : text_(text) {}

  std::vector<std::string> read() {
    std::vector<std::string> words;
    for (skip_spaces(); !text_.empty() && !contains("\n|;&>#", text_.substr(0, 1)); skip_spaces()) {
      if (!text_.starts_with("<<")) {
        words.push_back(word());
        continue;
      }
      const bool is_string = text_.starts_with("<<<");
      text_.remove_prefix(std::min(text_.find_first_not_of("<- "), text_.size()));
      (is_string ? input_ : delimiter_) = word();
    }
    take_line(text_);
    for (std::string_view line; !delimiter_.empty() && !text_.empty() && trim(line = take_line(text_)) != delimiter_;)
      input_.append(line) += '\n';
    return words;
  }

  /// What the command line gives it as standard input.
  [[nodiscard]] const std::string& input() const { return input_; }

 private:
  char take() {
    const char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  void skip_spaces() {
    while (!text_.empty()) {
      // A paste often has spaces after the mark that continues a line, or a blank line.
      const std::size_t next = text_.find_first_not_of(" \t", 1);
      if ((text_[0] == '\\' || text_[0] == '`') && next != kNowhere && text_[next] == '\n') {
        text_.remove_prefix(std::min(text_.find_first_not_of(" \t\n", next), text_.size()));
      } else if (is_space(text_[0]) && text_[0] != '\n') {
        text_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  std::string word() {
    std::string text;
    while (!text_.empty() && !is_space(text_[0])) {
      const char c = take();
      if (c == '$' && text_.starts_with('\'')) {
        quoted(take(), true, text);
      } else if (c == '\'' || c == '"') {
        quoted(c, c == '"', text);
        if (contains("|;&>", text_.substr(0, 1))) break;
      } else if (c != '\\' || text_.empty()) {
        text += c;
      } else if (const char escaped = take(); escaped != '\n') {
        text += escaped;
      }
    }
    return text;
  }

  void quoted(char quote, bool has_escapes, std::string& text) {
    while (!text_.starts_with(quote)) {
      if (text_.empty()) throw Error("the curl command has a quote that is never closed");
      const char c = take();
      const bool is_escape =
          c == '\\' && has_escapes && !text_.empty() && (quote == '\'' || contains("\"\\$`\n", text_.substr(0, 1)));
      if (!is_escape) {
        text += c;
      } else if (quote == '\'') {
        c_escape(text);
      } else if (const char escaped = take(); escaped != '\n') {
        text += escaped;
      }
    }
    take();
  }

  void c_escape(std::string& text) {
    const char kind = take();
    const std::size_t digits = kind == 'u' ? 4 : 2;
    unsigned code = 0;
    const std::string_view hex = text_.substr(0, digits);
    if ((kind == 'u' || kind == 'x') && hex.size() == digits &&
        std::from_chars(hex.begin(), hex.end(), code, 16).ptr == hex.end()) {
      if (kind == 'u') {
        json::append_unescaped(text, fmt::format("\\u{}", hex));
      } else {
        text += static_cast<char>(code);
      }
      text_.remove_prefix(digits);
      return;
    }
    const std::size_t control = std::string_view("nrt").find(kind);
    text += control == kNowhere ? kind : std::string_view("\n\r\t")[control];
  }

  std::string_view& text_;
  std::string delimiter_;
  std::string input_;
};

/// A browser's copy for cmd.exe puts ^ before whatever that shell would read.
std::string without_carets(std::string_view& text) {
  std::string line;
  std::size_t at = 0;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '^') ++at;
    // A caret before the end of a line joins the next to it, unless that is empty.
    const bool joins = text.substr(at).starts_with('\n');
    if (text.substr(at).starts_with("\n\n")) line += text[++at];
    if (!joins) line += text.substr(at, 1);
  }
  text.remove_prefix(std::min(at, text.size()));
  return line;
}

trace::Exchange exchange_of(const std::vector<std::string>& words, const std::string& input) {
  constexpr std::array<std::string_view, 6> kBodyFlags = {"-d",           "--data", "--data-raw", "--data-binary",
                                                          "--data-ascii", "--json"};
  std::string url;
  std::string body;
  Headers headers;
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::string& word = words[index];
    const bool has_value = index + 1 < words.size();
    const bool ends_in_d =
        word.size() > 2 && word[0] == '-' && word.back() == 'd' && std::ranges::all_of(word.substr(1), is_letter);
    if (has_value && (std::ranges::count(kBodyFlags, word) > 0 || ends_in_d)) {
      body = words[++index];
    } else if (has_value && (word == "-H" || word == "--header")) {
      const std::string_view field = words[++index];
      const std::size_t colon = std::min(field.find(':'), field.size());
      headers.push_back(
          {lower(trim(field.substr(0, colon))), std::string(trim(field.substr(std::min(colon + 1, field.size()))))});
    } else if ((word.starts_with("--data") || word.starts_with("--json")) && contains(word, "=")) {
      body = word.substr(word.find('=') + 1);
    } else if (word.starts_with("-d")) {
      body = word.substr(2);
    } else if (protocol::protocol_of(word)) {
      url = word;
    }
  }
  if (body == "@-") body = input;
  if (body.starts_with('@'))
    throw Error(
        fmt::format("the curl command reads its body from {}. Give that file instead", abridge(body.substr(1), 60)));
  if (is_blank(body)) throw Error("the curl command has no body: -d, --data-raw or --json was expected");
  if (const json::Document document(body); document.error()) {
    throw Error(fmt::format("the curl command's body is not JSON: {}, at: {}", document.error()->cause,
                            around(body, document.error()->offset, 30)));
  }
  trace::Exchange exchange = request_part(std::move(body));
  exchange.url = std::move(url);
  exchange.request_headers = std::move(headers);
  return exchange;
}

}  // namespace

bool starts_curl_command(std::string_view text) {
  const std::string_view command = without_prompt(text);
  return command.starts_with("curl ") || command.starts_with("curl.exe ");
}

trace::Exchange take_curl_command(std::string_view& text) {
  text = without_prompt(text);
  const std::string_view first_line = trim(text.substr(0, text.find('\n')));
  const bool is_for_cmd = contains(first_line, " ^\"") || first_line.ends_with('^');
  const std::string plain = is_for_cmd ? without_carets(text) : "";
  std::string_view line = plain;
  Words words(is_for_cmd ? line : text);
  const std::vector<std::string> list = words.read();
  return exchange_of(list, words.input());
}

}  // namespace tooltrace::import
