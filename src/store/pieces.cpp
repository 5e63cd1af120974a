#include "store/pieces.hpp"

#include <array>
#include <bit>
#include <cstdlib>

#include "json/outline.hpp"
#include "store/packing.hpp"

namespace tooltrace::store {
namespace {

constexpr std::size_t kIdBudget = std::size_t{4} << 20U;
constexpr std::size_t kContentBudget = std::size_t{32} << 20U;
/// An index entry costs a page write. A smaller piece is found in memory only, so it is stored once for each gateway
/// run.
constexpr std::size_t kSmallestIndexed = 1024;
constexpr std::size_t kLongestManifest = 24;
constexpr std::size_t kUsualGroup = 12;
constexpr int kDeepestList = 32;

}  // namespace

Pieces::Pieces(Database& database, Hash seed)
    : database_(database), seed_(seed), ids_(kIdBudget), contents_(kContentBudget) {}

Pieces::Reference Pieces::put_piece(std::string_view bytes, Digest key) {
  if (const std::int64_t* known = ids_.find(key)) return *known;
  const auto key_bytes = std::bit_cast<std::array<char, sizeof key>>(key);
  std::optional<std::string_view> indexed;
  if (bytes.size() >= kSmallestIndexed) indexed = {key_bytes.data(), key_bytes.size()};
  std::optional<std::int64_t> id =
      indexed ? database_.integer("SELECT id FROM pieces WHERE digest = ?", indexed) : std::nullopt;
  if (!id) {
    id = ++last_id_;
    database_.run("INSERT INTO pieces VALUES (?, ?, ?)", id, indexed, pack(bytes));
  }
  return ids_.put(key, *id);
}

std::string Pieces::put(std::string_view text, std::span<const protocol::Piece> pieces) {
  std::vector<Reference> level;
  level.reserve(pieces.size());
  for (const protocol::Piece& piece : pieces) level.push_back(put_piece(piece.span.in(text), piece.digest));
  while (level.size() > kLongestManifest) {
    std::vector<Reference> above;
    std::size_t begin = 0;
    for (std::size_t end = 1; end <= level.size(); ++end) {
      const bool is_boundary = mix(0, static_cast<Hash>(level[end - 1])) % kUsualGroup == 0;
      if (end - begin < kLongestManifest && (!is_boundary || end - begin < 2)) continue;
      const std::string group = pack_numbers(std::span(level).subspan(begin, end - begin));
      above.push_back(-put_piece(group, digest(group, ~seed_)));
      begin = end;
    }
    // The unfinished last group changes with every turn, so it stays in the manifest.
    above.insert(above.end(), level.begin() + static_cast<std::ptrdiff_t>(begin), level.end());
    level = std::move(above);
  }
  return pack_numbers(level);
}

std::string Pieces::put(std::string_view text, std::string_view separator) {
  std::vector<protocol::Piece> pieces;
  for (Span span; span.end < text.size();) {
    span = {span.end, separator.empty() ? text.size() : std::min(text.find(separator, span.end + 1), text.size())};
    pieces.push_back({span, digest(span.in(text), seed_)});
  }
  return put(text, pieces);
}

const std::string& Pieces::load(Reference reference) {
  const std::int64_t id = std::abs(reference);
  if (const std::string* known = contents_.find(id)) return *known;
  const Query row = database_.query("SELECT content FROM pieces WHERE id = ?", id);
  if (!row->next()) throw Error("the store is damaged: a piece of a request is missing");
  std::string content = unpack(row->bytes(0));
  const std::size_t weight = content.size();
  return contents_.put(id, std::move(content), weight);
}

void Pieces::expand(std::string_view manifest, std::vector<Reference>& out, int depth) {
  if (depth > kDeepestList) throw Error("the store is damaged: a list of pieces contains itself");
  for (const Reference reference : unpack_numbers(manifest)) {
    if (reference > 0) {
      out.push_back(reference);
    } else {
      expand(load(reference), out, depth + 1);
    }
  }
}

std::string Pieces::join(const std::vector<Reference>& references) {
  std::string text;
  for (const Reference reference : references) text += load(reference);
  text.reserve(text.size() + json::kOutlinePadding);
  return text;
}

std::string Pieces::get(std::string_view manifest) {
  std::vector<Reference> references;
  expand(manifest, references, 0);
  return join(references);
}

std::string Pieces::get_ends(std::string_view manifest, std::size_t count) {
  std::vector<Reference> references;
  expand(manifest, references, 0);
  const auto kept = static_cast<std::ptrdiff_t>(count);
  if (references.size() > 2 * count) references.erase(references.begin() + kept, references.end() - kept);
  return join(references);
}

void Pieces::mark(std::string_view manifest, UsedPieces& used) {
  for (const Reference reference : unpack_numbers(manifest)) {
    if (used.add(std::abs(reference)) && reference < 0) mark(load(reference), used);
  }
}

void Pieces::forget() {
  ids_.clear();
  contents_.clear();
}

}  // namespace tooltrace::store
