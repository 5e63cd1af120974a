// The parts of a prompt that are the same wherever they stand: the tools text, calls, content and the effort.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dsml/dialect.hpp"
#include "json/value.hpp"

namespace tooltrace::dsml {

/// Thrown inside the encoder only.
struct Rejected {
  std::string_view name;
  json::Value where;
  std::string detail;
};

class PromptText {
 public:
  /// If `token_splits` is given, it gets a place inside each special token that the request's own text spells.
  PromptText(const Dialect& dialect, std::string& out, std::vector<std::size_t>* token_splits = nullptr);

  void effort(json::Value value, bool thinking);
  void tools(json::Value list);
  void response_format(json::Value format);
  /// A `tool_calls` list as the model would have written it, with the blank line before it.
  void calls(json::Value list);

  /// Of a system or assistant message, where absent and null are empty.
  void plain_content(json::Value content);
  void user_content(json::Value content);
  void result_content(json::Value content);

 private:
  void schema(json::Value tool);
  void parameters(json::Value arguments, json::Value call);
  void parameter(std::string_view key, json::Value value);
  void text(json::Value string);
  /// What was written from `begin` on is the request's own text.
  void note_spelt_tokens(std::size_t begin);
  void list_content(json::Value list, bool names_unsupported);
  [[nodiscard]] std::string qualified_name(json::Value entry) const;

  const Dialect& dialect_;
  std::string& out_;
  std::vector<std::size_t>* token_splits_;
  std::string block_opener_;
  std::string block_closer_;
  std::string invoke_opener_;
  std::string invoke_closer_;
  std::string parameter_opener_;
  std::string parameter_closer_;
  std::string arguments_;
  json::Document document_;
};

}  // namespace tooltrace::dsml
