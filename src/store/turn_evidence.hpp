// What shows that a replayed turn is the one that a recorded exchange gave, and not one like it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "conversation/message.hpp"
#include "store/pieces.hpp"

namespace tooltrace::store {

/// What a recorded request asked for.
struct TurnSettings {
  std::string model;
  bool asks_for_thinking = false;
  bool has_several_choices = false;
};

/// Reads only the ends of the request, so the cost does not grow with its history. Unset if it is not a JSON object.
std::optional<TurnSettings> read_turn_settings(Pieces& pieces, std::string_view manifest);

/// Whether the calls are the same, with the server's ids or with ids that the client has plainly put in their place.
bool has_same_calls(const Message& original, const Message& copy);

/// For a Chat answer with several choices, of which `first` is the first: whether `copy` can be no other of them.
bool is_first_choice(std::string_view answer, const Message& first, const Message& copy);

}  // namespace tooltrace::store
