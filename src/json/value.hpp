// A view of wire JSON that remembers where each value lies, so that an edit is a splice and the rest of the text stays
// as it was. It reads what real clients send and the packaged libraries refuse or alter: lone surrogates, stray bytes,
// integers of any size, and Python's NaN and Infinity. Of repeated keys the last counts, as in Python and JavaScript.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/hash.hpp"

namespace tooltrace::json {

enum class Type : std::uint8_t { absent, null, boolean, number, string, array, object };

/// One value or key. A container's children follow it, and `descendants` counts them all.
struct Node {
  const char* text;
  std::uint32_t size;
  std::uint32_t descendants;
  Type type;
  bool escaped;
};

struct Member;
template <typename Child>
class Children;

/// Valid while its `Document` and the text live. A missing member is an `absent` value, so look-ups chain.
class Value {
 public:
  Value() = default;
  explicit Value(const Node* node) : node_(node) {}

  [[nodiscard]] Type type() const { return node_ == nullptr ? Type::absent : node_->type; }
  [[nodiscard]] bool exists() const { return node_ != nullptr; }
  /// Neither absent nor null.
  [[nodiscard]] bool is_set() const { return type() > Type::null; }
  [[nodiscard]] bool is_string() const { return type() == Type::string; }
  [[nodiscard]] bool is_array() const { return type() == Type::array; }
  [[nodiscard]] bool is_object() const { return type() == Type::object; }
  [[nodiscard]] bool is_true() const { return raw() == "true"; }
  [[nodiscard]] bool is_false() const { return raw() == "false"; }
  /// A string, array or object with something in it.
  [[nodiscard]] bool is_filled() const;

  [[nodiscard]] bool has_escapes() const { return is_string() && node_->escaped; }

  /// The value as it was written.
  [[nodiscard]] std::string_view raw() const {
    return node_ == nullptr ? std::string_view() : std::string_view(node_->text, node_->size);
  }
  /// The decoded text of a string; empty for any other type.
  [[nodiscard]] std::string string() const;
  void append_to(std::string& out) const;
  /// The text of a string, and the JSON of anything else that is set.
  [[nodiscard]] std::string string_or_raw() const;
  /// Whether this is the string `text`.
  [[nodiscard, gnu::always_inline]] bool is(std::string_view text) const {
    if (!is_string()) return false;
    return node_->escaped ? decodes_to(text) : std::string_view(node_->text + 1, node_->size - 2) == text;
  }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;

  Value operator[](std::string_view key) const;
  [[nodiscard]] Value at(std::size_t index) const;
  [[nodiscard]] std::size_t size() const;
  /// Both are empty for a value of another type.
  [[nodiscard]] Children<Value> items() const;
  [[nodiscard]] Children<Member> members() const;

 private:
  [[nodiscard]] bool decodes_to(std::string_view text) const;

  const Node* node_ = nullptr;
};

struct Member {
  explicit Member(const Node* node) : key(node), value(node + 1) {}
  Value key;
  Value value;
};

template <typename Child>
class Children {
 public:
  class Iterator {
   public:
    using difference_type = std::ptrdiff_t;
    using value_type = Child;

    Iterator() = default;
    explicit Iterator(const Node* node) : node_(node) {}
    Child operator*() const { return Child(node_); }
    Iterator& operator++() {
      if constexpr (std::is_same_v<Child, Member>) ++node_;
      node_ += node_->descendants + 1;
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    friend bool operator==(Iterator, Iterator) = default;

   private:
    const Node* node_ = nullptr;
  };

  Children() = default;
  explicit Children(const Node* parent) : begin_(parent + 1), end_(parent + 1 + parent->descendants) {}
  [[nodiscard]] Iterator begin() const { return begin_; }
  [[nodiscard]] Iterator end() const { return end_; }

 private:
  Iterator begin_;
  Iterator end_;
};

inline Children<Value> Value::items() const { return is_array() ? Children<Value>(node_) : Children<Value>(); }
inline Children<Member> Value::members() const { return is_object() ? Children<Member>(node_) : Children<Member>(); }

inline Value Value::operator[](std::string_view key) const {
  Value found;
  for (const Member member : members()) {
    if (member.key.is(key)) found = member.value;
  }
  return found;
}

struct SyntaxError {
  std::size_t offset = 0;
  std::string_view cause;
  /// The text is sound as far as it goes.
  bool cut = false;
};

inline constexpr int kMaxDepth = 256;
inline constexpr std::string_view kTooDeep = "values are nested more than 256 deep";

/// Checks and indexes one JSON text, which it does not own.
class Document {
 public:
  Document() = default;
  explicit Document(std::string_view text) { parse(text); }
  explicit Document(const char* text) { parse(text); }
  explicit Document(std::string&&) = delete;

  /// Reuses the memory of the text before, whose values become invalid.
  Value parse(std::string_view text) { return read(text, true); }
  /// Reads the value that `text` starts with, whatever follows it.
  Value parse_first(std::string_view text) { return read(text, false); }
  /// Absent if the text is not JSON.
  [[nodiscard]] Value root() const& { return Value(nodes_.empty() ? nullptr : nodes_.data()); }
  Value operator[](std::string_view key) const& { return root()[key]; }
  [[nodiscard]] const std::optional<SyntaxError>& error() const { return error_; }
  [[nodiscard]] bool is_too_deep() const { return error_ && error_->cause == kTooDeep; }
  /// Whether it holds NaN or Infinity, which only Python reads.
  [[nodiscard]] bool has_python_numbers() const { return has_python_numbers_; }

 private:
  Value read(std::string_view text, bool to_the_end);

  std::vector<Node> nodes_;
  std::optional<SyntaxError> error_;
  bool has_python_numbers_ = false;
};

/// The same for values that mean the same: spacing, escapes, the order of keys and `1` against `1.0` do not count.
Hash meaning(Value value);
inline bool same(Value a, Value b) {
  if (a.raw() == b.raw()) return true;
  const bool are_plain_strings = a.is_string() && b.is_string() && !a.has_escapes() && !b.has_escapes();
  return !are_plain_strings && meaning(a) == meaning(b);
}

}  // namespace tooltrace::json
