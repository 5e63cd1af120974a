// A reasoning item of Responses has three members that can hold text. Open servers put the reasoning in `content`.
// OpenAI gives a summary and ciphertext, which are not the reasoning. Ollama puts it in both of those, as plain text.
#pragma once

#include <string>

#include "conversation/message.hpp"
#include "json/value.hpp"
#include "json/write.hpp"

namespace tooltrace::protocol {

Reasoning read_reasoning_item(json::Value item);

/// A new item that has the text where `reasoning.field` says.
json::Object reasoning_item(const Reasoning& reasoning);

/// `item` with the text where `reasoning.field` says.
std::string reasoning_item_with(json::Value item, const Reasoning& reasoning);

}  // namespace tooltrace::protocol
