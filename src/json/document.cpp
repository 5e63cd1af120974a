#include <limits>

#include "json/string.hpp"
#include "json/value.hpp"
#include "support/text.hpp"

namespace tooltrace::json {
namespace {

class Parser {
 public:
  Parser(std::string_view text, std::vector<Node>& nodes) : at_(text.data()), end_(at_ + text.size()), nodes_(nodes) {}

  bool document(bool to_the_end) {
    if (!value(0)) return false;
    skip_space();
    return at_ == end_ || !to_the_end || fail("text follows the JSON value");
  }

  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] std::string_view cause() const { return cause_; }
  [[nodiscard]] bool saw_python_number() const { return saw_python_number_; }

 private:
  bool fail(std::string_view cause) {
    cause_ = at_ == end_ ? "the text ends inside the JSON value" : cause;
    return false;
  }

  [[nodiscard]] char peek() const { return at_ == end_ ? '\0' : *at_; }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  void skip_space() {
    while (is_space(peek())) ++at_;
  }

  bool add(Type type, const char* begin, bool escaped = false) {
    nodes_.emplace_back() = {begin, static_cast<std::uint32_t>(at_ - begin), 0, type, escaped};
    return true;
  }

  bool value(int depth) {
    skip_space();
    switch (peek()) {
      case '"':
        return string();
      case '{':
        return container(Type::object, '}', depth);
      case '[':
        return container(Type::array, ']', depth);
      case 't':
        return word("true", Type::boolean, at_);
      case 'f':
        return word("false", Type::boolean, at_);
      case 'n':
        return word("null", Type::null, at_);
      default:
        return number();
    }
  }

  bool word(std::string_view spelling, Type type, const char* begin) {
    for (const char c : spelling) {
      if (!take(c)) return fail("a JSON value was expected");
    }
    return add(type, begin);
  }

  bool digits() {
    const char* const begin = at_;
    while (is_digit(peek())) ++at_;
    return at_ != begin;
  }

  bool number() {
    const char* const begin = at_;
    const bool negative = take('-');
    if (peek() == 'I' || (peek() == 'N' && !negative)) {
      saw_python_number_ = true;
      return word(peek() == 'I' ? "Infinity" : "NaN", Type::number, begin);
    }
    if (!take('0') && !digits()) return fail("a JSON value was expected");
    if (take('.') && !digits()) return fail("a digit was expected");
    if (take('e') || take('E')) {
      if (!take('+')) take('-');
      if (!digits()) return fail("a digit was expected");
    }
    return add(Type::number, begin);
  }

  bool string() {
    const char* const begin = at_;
    const StringEnd found = find_string_end(at_ + 1, end_);
    at_ = found.at;
    if (!found.closed) return fail("a string holds a control character or a bad escape");
    ++at_;
    return add(Type::string, begin, found.escaped);
  }

  bool key() {
    skip_space();
    if (peek() != '"') return fail("a key in double quotes was expected");
    if (!string()) return false;
    skip_space();
    return take(':') || fail("a colon was expected");
  }

  bool container(Type type, char closer, int depth) {
    if (depth == kMaxDepth) return fail(kTooDeep);
    const std::size_t index = nodes_.size();
    add(type, at_++);
    skip_space();
    if (!take(closer)) {
      for (bool more = true; more; more = take(',')) {
        if ((type == Type::object && !key()) || !value(depth + 1)) return false;
        skip_space();
      }
      if (!take(closer)) return fail("a comma or a closing bracket was expected");
    }
    Node& node = nodes_[index];
    node.size = static_cast<std::uint32_t>(at_ - node.text);
    node.descendants = static_cast<std::uint32_t>(nodes_.size() - index - 1);
    return true;
  }

  const char* at_;
  const char* end_;
  std::vector<Node>& nodes_;
  std::string_view cause_;
  bool saw_python_number_ = false;
};

}  // namespace

Value Document::read(std::string_view text, bool to_the_end) {
  constexpr std::size_t kUsualNodes = 40;
  nodes_.clear();
  nodes_.reserve(kUsualNodes);
  error_.reset();
  Parser parser(text, nodes_);
  if (text.size() > std::numeric_limits<std::uint32_t>::max()) {
    error_ = {.cause = "the text is larger than 4 GiB"};
  } else if (!parser.document(to_the_end)) {
    const auto offset = static_cast<std::size_t>(parser.position() - text.data());
    error_ = {.offset = offset, .cause = parser.cause(), .cut = offset == text.size()};
    nodes_.clear();
  }
  has_python_numbers_ = parser.saw_python_number();
  return root();
}

}  // namespace tooltrace::json
