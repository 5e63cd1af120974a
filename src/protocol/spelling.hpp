// The pieces of each protocol that both a new answer and an edit of one have to write.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "conversation/message.hpp"
#include "json/write.hpp"

namespace tooltrace::protocol {

/// `name` may be empty. `data` is on one line.
std::string sse_event(std::string_view name, std::string_view data);

/// An object that starts with its `type`, and the event named after it.
json::Object typed(std::string_view type);
std::string event_of(const json::Object& typed_data);

json::Object chat_call(const Call& call, std::optional<std::size_t> index);

json::Object thinking_block(std::string_view text, std::string_view signature);
json::Object tool_use_block(const Call& call);
std::string block_start_event(std::size_t index, const json::Object& block);
std::string block_delta_event(std::size_t index, std::string_view type, std::string_view key, std::string_view text);
std::string block_stop_event(std::size_t index);

std::string item_id_of(const Call& call);
json::Object call_item(const Call& call, std::string_view status);
/// These lack their `sequence_number`.
json::Object item_event(std::string_view type, std::size_t index, const json::Object& item);
json::Object arguments_event(const Call& call, std::size_t index, std::string_view arguments, bool is_done);

}  // namespace tooltrace::protocol
