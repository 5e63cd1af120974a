#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "redact/kinds.hpp"
#include "support/hash.hpp"

namespace tooltrace::redact {

/// Stands in for private text. Equal texts get equal placeholders, and different ones different. They are drawn at
/// random, and the table that says which is which ends with this object, so no guess at a text can be confirmed.
class Placeholders {
 public:
  explicit Placeholders(Kinds kept) : kept_(kept), seed_(hash(random_part())) {}

  [[nodiscard]] bool keeps(Kinds kinds) const { return (kept_ & kinds) == kinds; }
  [[nodiscard]] Digest digest_of(std::string_view text) const { return digest(text, seed_); }

  /// Such as `redacted-k3v9q0x2mf`.
  const std::string& of(std::string_view text);
  /// White space at the ends stays. A text of kinds that are kept loses only what looks like a key.
  std::string text(std::string_view text, Kinds kinds = kPrivate);
  /// `text` if it is made of public words.
  std::string label(std::string_view text);
  /// It keeps what the diagnosis reads in an id: its known prefix, and whether the rest is random.
  std::string id(std::string_view id);
  /// Replaces what has the form of a well-known kind of key, and the value of whatever is called a key.
  std::string without_keys(std::string_view text);

 private:
  static std::string random_part();

  Kinds kept_;
  Hash seed_;
  std::unordered_map<Digest, std::string, DigestHasher> table_;
};

}  // namespace tooltrace::redact
