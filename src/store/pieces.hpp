// Stores each piece of a text once. A text is kept as a manifest, the list of its pieces' ids. A long list is itself
// cut into pieces, at places that depend on the content alone, so a history that grows or is edited in the middle costs
// only what changed.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/cut.hpp"
#include "store/database.hpp"
#include "support/cache.hpp"

namespace tooltrace::store {

/// A set of the pieces between two ids.
class UsedPieces {
 public:
  UsedPieces(std::int64_t first, std::int64_t last)
      : first_(first), marks_(static_cast<std::size_t>(last - first + 1)) {}

  /// Gives whether it is new.
  bool add(std::int64_t id) {
    const bool is_new = !has(id);
    marks_[static_cast<std::size_t>(id - first_)] = true;
    return is_new;
  }
  [[nodiscard]] bool has(std::int64_t id) const { return marks_.at(static_cast<std::size_t>(id - first_)); }

 private:
  std::int64_t first_;
  std::vector<bool> marks_;
};

class Pieces {
 public:
  Pieces(Database& database, Hash seed);

  /// Gives the manifest.
  std::string put(std::string_view text, std::span<const protocol::Piece> pieces);
  /// Cuts `text` before each `separator`, or not at all.
  std::string put(std::string_view text, std::string_view separator = {});
  std::string get(std::string_view manifest);
  /// The text without its middle: the first `count` pieces and the last `count`.
  std::string get_ends(std::string_view manifest, std::size_t count);

  /// Adds the ids of all the pieces that a manifest needs.
  void mark(std::string_view manifest, UsedPieces& used);
  /// New pieces get the ids after this one.
  void continue_after(std::int64_t last_id) { last_id_ = last_id; }
  /// Call it when rows may have gone: after a rollback, or a removal by another process.
  void forget();

 private:
  /// Positive for text, and negative for a piece that is a list of references.
  using Reference = std::int64_t;

  Reference put_piece(std::string_view bytes, Digest key);
  const std::string& load(Reference reference);
  void expand(std::string_view manifest, std::vector<Reference>& out, int depth);
  std::string join(const std::vector<Reference>& references);

  Database& database_;
  Hash seed_;
  std::int64_t last_id_ = 0;
  Cache<Digest, std::int64_t, DigestHasher> ids_;
  Cache<std::int64_t, std::string> contents_;
};

}  // namespace tooltrace::store
