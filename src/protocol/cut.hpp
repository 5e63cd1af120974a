// An agent sends its whole history on every turn. Cutting a request into its tools, system text and messages, without
// decoding any, lets everything after it pay only for the pieces that are new.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace tooltrace::protocol {

struct Piece {
  Span span;
  Digest digest;
};

struct Cut {
  struct Part {
    std::string key;
    Span value;
    /// The piece that ends with this value, for those that have one of their own.
    std::optional<std::size_t> piece;
  };

  /// Together they are the body, byte for byte.
  std::vector<Piece> pieces;
  /// The rest is empty if the body is not a JSON object.
  bool is_object = false;
  std::vector<Part> members;
  /// The elements of the history. Their pieces follow each other from `first_item_piece`.
  std::vector<Span> items;
  std::size_t first_item_piece = 0;

  [[nodiscard]] const Part* member(std::string_view key) const;
};

/// With no protocol, the body is one piece.
Cut cut_request(std::optional<Protocol> protocol, const std::string& body, Hash seed);

}  // namespace tooltrace::protocol
