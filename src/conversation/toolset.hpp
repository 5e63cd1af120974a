#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

namespace tooltrace {

struct Tool {
  std::string name;
  std::string name_space;
  json::Value name_space_description;
  json::Value declaration;
  /// Absent if the tool declares none.
  json::Value schema;
  /// It takes free text, not JSON.
  bool custom = false;
  /// One of a vendor's own, such as web search.
  bool is_built_in = false;
  /// The server may keep it out of the prompt: it is deferred, or the server runs it itself.
  bool may_be_hidden = false;

  /// It lacks its root type, or has null for its required keys. Hosted DeepSeek refuses both.
  [[nodiscard]] bool has_incomplete_schema() const {
    return schema.is_object() && (!schema["type"].is_set() || schema["required"].type() == json::Type::null);
  }
};

/// The tools of a request, in the shapes of all three protocols.
class Toolset {
 public:
  /// `list` is the JSON of a `tools` array.
  explicit Toolset(std::string list);
  Toolset(const Toolset&) = delete;
  Toolset& operator=(const Toolset&) = delete;
  ~Toolset() = default;

  static const std::shared_ptr<const Toolset>& none();
  static std::shared_ptr<const Toolset> join(std::span<const Toolset* const> sets);

  /// `name` may be written `namespace::name`.
  [[nodiscard]] const Tool* find(std::string_view name, std::string_view name_space = {}) const;
  [[nodiscard]] const std::vector<Tool>& all() const { return tools_; }
  [[nodiscard]] bool empty() const { return tools_.empty(); }
  [[nodiscard]] bool has_incomplete_schema() const { return has_incomplete_schema_; }
  [[nodiscard]] bool is_too_deep() const { return document_.is_too_deep(); }
  [[nodiscard]] std::string_view text() const { return text_; }
  /// Parsed, it weighs about three times its text.
  [[nodiscard]] std::size_t heap_bytes() const { return 3 * text_.size(); }

 private:
  /// `name_space` is the declaration that this one stands in, or absent.
  void add(json::Value declaration, json::Value name_space);

  std::string text_;
  json::Document document_;
  std::vector<Tool> tools_;
  bool has_incomplete_schema_ = false;
};

}  // namespace tooltrace
