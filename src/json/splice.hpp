// Edits JSON text in place. All that is not edited stays byte for byte, which keeps a server's prompt cache hitting.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"
#include "support/text.hpp"

namespace tooltrace::json {

/// Gathers edits of values that were parsed from `text`. No edit may lie inside what another replaces or removes.
class Splice {
 public:
  explicit Splice(std::string_view text) : text_(text) {}

  void replace(Value value, std::string_view json);
  /// Replaces the member's value, or adds the member at the end.
  void set(Value object, std::string_view key, std::string_view json);
  /// Removes a member, or an item of an array. An absent `child` is ignored.
  void remove(Value container, Value child);
  void append(Value array, std::string_view json);
  void prepend(Value array, std::string_view json);

  [[nodiscard]] bool empty() const { return replacements_.empty() && containers_.empty(); }
  [[nodiscard]] std::string apply() const;

 private:
  struct Replacement {
    Span span;
    std::string text;
  };

  struct ContainerEdit {
    Value container;
    std::vector<const char*> removed;
    std::string before;
    std::string after;
  };

  ContainerEdit& edit_of(Value container);
  void resolve(const ContainerEdit& edit, std::vector<Replacement>& out) const;

  std::string_view text_;
  std::vector<Replacement> replacements_;
  std::vector<ContainerEdit> containers_;
};

}  // namespace tooltrace::json
