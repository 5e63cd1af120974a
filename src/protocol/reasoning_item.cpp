#include "protocol/reasoning_item.hpp"

#include "json/splice.hpp"
#include "protocol/spelling.hpp"
#include "support/text.hpp"

namespace tooltrace::protocol {
namespace {

std::string text_of_parts(json::Value parts) {
  std::string text;
  for (const json::Value part : parts.items()) part["text"].append_to(text);
  return text;
}

json::Array one_part(std::string_view type, std::string_view text) {
  return json::Array().add(typed(type).add("text", text));
}

}  // namespace

Reasoning read_reasoning_item(json::Value item) {
  Reasoning reasoning{.presence = Presence::present,
                      .field = ReasoningField::item,
                      .text = text_of_parts(item["content"]),
                      .seal = item["id"].string()};
  const std::string encrypted = item["encrypted_content"].string();
  if (!encrypted.empty()) reasoning.encrypted = hash(trim(encrypted));
  if (!reasoning.text.empty()) return reasoning;
  const std::string summary = text_of_parts(item["summary"]);
  // No ciphertext equals its own summary.
  if (reasoning.has_in_encrypted_content(summary)) {
    reasoning.field = ReasoningField::encrypted_content;
    reasoning.text = encrypted;
  } else {
    reasoning.is_withheld = !summary.empty() || !encrypted.empty();
  }
  return reasoning;
}

json::Object reasoning_item(const Reasoning& reasoning) {
  json::Object item = typed("reasoning").add_filled("id", reasoning.seal);
  if (reasoning.field == ReasoningField::encrypted_content)
    return item.add("summary", one_part("summary_text", reasoning.text)).add("encrypted_content", reasoning.text);
  return item.add("summary", json::Array()).add("content", one_part("reasoning_text", reasoning.text));
}

std::string reasoning_item_with(json::Value item, const Reasoning& reasoning) {
  json::Splice splice(item.raw());
  if (reasoning.field == ReasoningField::encrypted_content) {
    splice.remove(item, item["content"]);
    splice.set(item, "summary", one_part("summary_text", reasoning.text).text());
    splice.set(item, "encrypted_content", json::quote(reasoning.text));
    return splice.apply();
  }
  // vLLM refuses an item with `encrypted_content`. Ciphertext stays, since only its server can have a use for it.
  const Reasoning sent = read_reasoning_item(item);
  if (sent.field == ReasoningField::encrypted_content || sent.has_in_encrypted_content(reasoning.text))
    splice.remove(item, item["encrypted_content"]);
  splice.set(item, "content", one_part("reasoning_text", reasoning.text).text());
  return splice.apply();
}

}  // namespace tooltrace::protocol
