// Writes JSON around pieces of wire JSON, which must stay byte for byte and so cannot pass through a tree.
#pragma once

#include <array>
#include <concepts>
#include <string>
#include <string_view>

#include "json/string.hpp"

namespace tooltrace::json {

/// Text that is JSON already.
struct Raw {
  std::string_view text;
};

inline constexpr Raw kNull{"null"};

inline void append(std::string& out, Raw raw) { out += raw.text; }
inline void append(std::string& out, std::string_view text) { append_quoted(out, text); }
template <std::integral Integer>
void append(std::string& out, Integer value) {
  if constexpr (std::same_as<Integer, bool>) {
    out += value ? "true" : "false";
  } else {
    out += std::to_string(value);
  }
}

/// The text is complete JSON after every step.
template <char Opener, char Closer>
class Container {
 public:
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::string take() { return std::move(text_); }
  [[nodiscard]] bool empty() const { return text_.size() == 2; }
  friend void append(std::string& out, const Container& container) { out += container.text_; }

 protected:
  template <typename Write>
  void extend(const Write& write) {
    const bool first = empty();
    text_.pop_back();
    if (!first) text_ += ',';
    write(text_);
    text_ += Closer;
  }

 private:
  static constexpr std::array<char, 2> kEmpty = {Opener, Closer};
  std::string text_{kEmpty.data(), kEmpty.size()};
};

class Array : public Container<'[', ']'> {
 public:
  template <typename T>
  Array& add(const T& value) {
    extend([&](std::string& out) { append(out, value); });
    return *this;
  }
};

class Object : public Container<'{', '}'> {
 public:
  template <typename T>
  Object& add(std::string_view key, const T& value) {
    extend([&](std::string& out) {
      append_quoted(out, key);
      out += ':';
      append(out, value);
    });
    return *this;
  }

  /// Leaves the member out if `text` is empty.
  Object& add_filled(std::string_view key, std::string_view text) { return text.empty() ? *this : add(key, text); }
};

}  // namespace tooltrace::json
