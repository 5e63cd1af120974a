// Tools, their schemas and the arguments of their calls. A call that fits its schema still fits afterwards, and one
// that does not still does not.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "conversation/toolset.hpp"
#include "dsml/tag.hpp"
#include "redact/numbers.hpp"
#include "redact/placeholders.hpp"

namespace tooltrace::redact {

class Calls {
 public:
  explicit Calls(Placeholders& placeholders) : placeholders_(placeholders) {}

  /// Their names, and those of their properties, are structure from here on.
  void learn(const std::shared_ptr<const Toolset>& tools);
  /// The latest that were learnt.
  [[nodiscard]] const Toolset& tools() const { return *tools_; }
  [[nodiscard]] bool is_declared_name(std::string_view name) const { return names_.contains(name); }

  std::string tool_name(std::string_view name);
  std::string key(std::string_view key);
  /// JSON, even if it is cut or damaged, or else any text. `key` is the property that it is the value of.
  std::string arguments(std::string_view text, std::string_view key = {});
  /// The text of a string.
  std::string value(std::string_view text, std::string_view key = {});
  /// Only the tag's own words and declared names stay, and with `is_call` any name that a tool could have.
  std::string tag(std::string_view text, const dsml::Tag& tag, bool is_call);
  std::string schema(json::Value schema);
  std::string number(std::string_view number) { return numbers_.stand_in(number); }

 private:
  void learn(json::Value schema, json::Value root);
  void learn_text_rules(const std::string& name, json::Value schema, json::Value root, int depth);
  std::string schema_member(const std::string& keyword, json::Value value);
  std::string by_tokens(std::string_view text, std::size_t sound_size, std::string_view key);
  std::string opaque(std::string_view text);
  [[nodiscard]] bool breaks_rule(std::string_view text, std::string_view key) const;

  Placeholders& placeholders_;
  Numbers numbers_;
  std::shared_ptr<const Toolset> tools_ = Toolset::none();
  std::set<std::string, std::less<>> names_;
  /// By a property's name, the schemas that limit its text.
  std::map<std::string, std::set<std::string>, std::less<>> text_rules_;
  /// Texts that differ only in white space at the ends of lines, by what they have in common.
  std::unordered_map<Digest, std::vector<Hash>, DigestHasher> spacings_;
};

/// Ends a placeholder whose text broke a pattern or a length. The redacted schema has a pattern that refuses it.
inline constexpr std::string_view kUnfitMark = "✗";

}  // namespace tooltrace::redact
