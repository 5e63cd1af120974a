// Stores each piece of a text once. A text is kept as a manifest, the list of its pieces' ids. A long list is itself
// cut into pieces, at places that depend on the content alone, so a history that grows or is edited in the middle costs
// only what changed.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "protocol/cut.hpp"
#include "store/sqlite.hpp"
#include "support/cache.hpp"

namespace tooltrace::store {

class Pieces {
 public:
  Pieces(Database& database, Hash seed);

  /// Gives the manifest.
  std::string put(std::string_view text, std::span<const protocol::Piece> pieces);
  /// Cuts `text` before each `separator`, or not at all.
  std::string put(std::string_view text, std::string_view separator = {});
  std::string get(std::string_view manifest);

  /// Adds the ids of all the pieces that a manifest needs.
  void mark(std::string_view manifest, std::unordered_set<std::int64_t>& used);
  /// Call it when rows may have gone: after a rollback, or a removal by another process.
  void forget();

 private:
  /// Positive for text, and negative for a piece that is a list of references.
  using Reference = std::int64_t;

  Reference put_piece(std::string_view bytes, Digest key);
  const std::string& load(Reference reference);
  void expand(std::string_view manifest, std::string& out, int depth);

  Database& database_;
  Hash seed_;
  Cache<Digest, std::int64_t, DigestHasher> ids_;
  Cache<std::int64_t, std::string> contents_;
};

}  // namespace tooltrace::store
