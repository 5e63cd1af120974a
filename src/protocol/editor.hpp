// What differs between the protocols when wire JSON is edited. One file implements each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "json/splice.hpp"

namespace tooltrace::protocol {

enum class Channel : std::uint8_t { reasoning, content };

/// A string of an answer that holds the model's words.
struct TextField {
  enum class Kind : std::uint8_t {
    /// It continues its channel.
    fresh,
    /// It has the same text as the field before it, under another name.
    twin,
    /// It repeats a part of its channel that earlier events gave in pieces.
    recap,
  };

  Channel channel;
  Kind kind;
  json::Value value;
  /// If set, the block to take out of this list should no text be left.
  json::Value list;
  json::Value block;
};

/// Where the parts of one event, or of a whole answer, lie.
struct Layout {
  std::vector<TextField> texts;
  /// It only carries text, so it can be sent in several parts.
  bool is_delta = false;
  /// It says more than its text, so it has to be sent even if none is left.
  bool is_needed = true;
  bool has_call = false;
  /// It says why the answer is over.
  bool is_final = false;
  /// The number of the block or item that it is about.
  std::optional<std::size_t> index;
};

struct Editor {
  /// `body` is an event's data if `streamed`, else the whole answer.
  Layout (*lay_out)(json::Value body, bool streamed);
  /// Makes the final event, or the whole answer, say that it ends in calls.
  void (*finish_with_calls)(json::Value body, bool streamed, json::Splice& splice);
  /// Adds calls to the final event or the whole answer, and gives the events that must go before it, without sequence
  /// numbers.
  std::string (*add_calls)(json::Value body, bool streamed, std::span<const Call> calls, std::size_t next_index,
                           json::Splice& splice);
  /// Gives the first element of an assistant's turn in a request with `reasoning` as its only reasoning.
  std::string (*with_reasoning)(json::Value item, const Reasoning& reasoning);
};

extern const Editor kChatEditor;
extern const Editor kMessagesEditor;
extern const Editor kResponsesEditor;

inline const Editor& editor_of(Protocol protocol) {
  if (protocol == Protocol::chat) return kChatEditor;
  return protocol == Protocol::messages ? kMessagesEditor : kResponsesEditor;
}

}  // namespace tooltrace::protocol
