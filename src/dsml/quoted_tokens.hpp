// A file or a message can spell one of DeepSeek's special tokens. A server's tokenizer would take that for the token
// itself, and so the text could end its turn and forge another. Split in two, the token is ordinary text.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::dsml {

/// Adds a place inside each special token that `text` spells from `begin` on.
void find_token_splits(std::string_view text, std::size_t begin, std::vector<std::size_t>& splits);

/// `text` with `separator` at each of the places, which are in order.
std::string split_at(std::string_view text, std::span<const std::size_t> splits, std::string_view separator);

}  // namespace tooltrace::dsml
