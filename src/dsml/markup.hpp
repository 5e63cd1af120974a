// What the scanner finds. Every span is in bytes of the scanned text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.hpp"

namespace tooltrace::dsml {

/// One way in which markup differs from the format.
struct Departure {
  enum class Kind : std::uint8_t {
    // These leave the meaning clear.
    wrapper_missing,
    wrapper_misspelt,
    wrapper_unclosed,
    inside_reasoning,
    odd_bars,
    odd_quotes,
    string_attribute_missing,
    parameter_without_token,
    self_closing_invoke,
    json_body,
    // These do not.
    token_missing,
    stray_closer,
    stray_parameter,
    unfinished_tag,
    invoke_unclosed,
    parameter_unclosed,
    string_attribute_invalid,
    parameter_repeated,
  };

  Kind kind;
  Span span;

  [[nodiscard]] bool is_damage() const { return kind >= Kind::token_missing; }
  [[nodiscard]] std::string_view code() const;
  [[nodiscard]] std::string_view description() const;
  friend bool operator==(const Departure&, const Departure&) = default;
};

struct Parameter {
  enum class Form : std::uint8_t { text, json, unstated };

  std::string name;
  Form form = Form::unstated;
  /// While the parameter is open, as much as is sure to belong to the value.
  Span value;
  bool closed = false;
  /// A parameter whose opening tag starts a line of this value: quoted there, or swallowed for lack of a closing tag.
  std::optional<std::string> encloses;
  friend bool operator==(const Parameter&, const Parameter&) = default;
};

struct Invoke {
  std::string name;
  Span span;
  std::vector<Parameter> parameters;
  /// A JSON object in place of parameters.
  std::optional<Span> json_body;
  bool closed = false;
  std::optional<Departure> damage;

  /// It carries the DSML token, and it and all its parameters are closed.
  [[nodiscard]] bool is_complete() const { return closed && !damage; }
  friend bool operator==(const Invoke&, const Invoke&) = default;
};

enum class Wrapper : std::uint8_t { none, function_calls, tool_calls, spaced_calls, misspelt };

/// A run of tags with only white space between them, outside any quotation.
struct Block {
  Span span;
  Wrapper wrapper = Wrapper::none;
  bool in_reasoning = false;
  bool has_token = false;
  std::size_t tag_count = 0;
  std::vector<Invoke> invokes;
  std::vector<Departure> departures;
  friend bool operator==(const Block&, const Block&) = default;
};

}  // namespace tooltrace::dsml
