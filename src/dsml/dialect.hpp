// The versions of DeepSeek's prompt format. All that differs between them is in the table of dialect.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dsml/markup.hpp"

namespace tooltrace::dsml {

/// What a value of `reasoning_effort` puts at the start of the prompt.
struct Effort {
  /// Empty for the default.
  std::string_view name;
  /// A text, or the number for `numbered_effort`.
  std::string_view text;
};

/// What becomes of a call's `arguments` that are not a string holding a JSON object.
enum class OddArguments : std::uint8_t { refused, wrapped_unless_json, always_taken };

struct Dialect {
  std::string_view id;
  /// Tag names. Those of V4.1 begin with a space.
  std::string_view block;
  std::string_view invoke;
  std::string_view parameter;
  Wrapper wrapper;
  std::string_view tools_template;
  /// Empty if there is no such setting, and any value is ignored.
  std::span<const Effort> efforts;
  /// The effort is a number from 1 to 100.
  bool numbered_effort = false;
  /// Results and adjacent user messages make one user turn, and reasoning is kept where tools are declared. V3.2 has
  /// none of that.
  bool merges_user_turns = true;
  bool has_system_token = false;
  bool has_developer_role = true;
  /// Lists as content, images and tool namespaces.
  bool has_rich_content = false;
  /// A user turn of results alone ends the model's turn, whose reasoning can then be dropped.
  bool results_open_turn = true;
  /// In a result's list, an item of an unknown type is named instead of left out.
  bool names_unsupported_results = true;
  OddArguments odd_arguments = OddArguments::wrapped_unless_json;

  /// Such as `<｜DSML｜tool_calls`, without the closing bracket.
  [[nodiscard]] static std::string opener(std::string_view name);
  [[nodiscard]] static std::string closer(std::string_view name);
};

std::span<const Dialect> dialects();
inline constexpr std::string_view kDefaultDialect = "v4-0731";
/// Throws `Error`, which lists the ids.
const Dialect& dialect_named(std::string_view id);

/// Why DeepSeek's encoder or parser refuses a text.
struct Rejection {
  /// Such as `missing_think_end`.
  std::string_view name;
  /// In bytes of the input.
  std::size_t offset = 0;
  std::string detail;
};

}  // namespace tooltrace::dsml
