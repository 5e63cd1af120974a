#include "simulator/tokens.hpp"

#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {

std::string tokenize(std::string_view text) {
  json::Array ids;
  for (std::size_t at = 0; at < text.size(); at += kTokenBytes) {
    const std::string_view bytes = text.substr(at, kTokenBytes);
    std::uint32_t id = 1;
    for (std::size_t left = bytes.size(); left-- > 0;) id = (id << 8U) | static_cast<unsigned char>(bytes[left]);
    ids.add(id);
  }
  return ids.take();
}

std::string detokenize(json::Value ids, bool skip_special_tokens) {
  std::string text;
  for (const json::Value token : ids.items()) {
    for (auto id = static_cast<std::uint64_t>(token.integer().value_or(0)); id > 0xFF; id >>= 8U)
      text += static_cast<char>(id & 0xFFU);
  }
  // In DeepSeek's tokenizer, the marks of roles, thinking and DSML are not special.
  for (const std::string_view special : {dsml::kBos, dsml::kEos}) {
    if (skip_special_tokens) replace_all(text, special, "");
  }
  return text;
}

std::string logprobs_of(std::string_view completion) {
  json::Array entries;
  for (std::size_t at = 0; at < completion.size(); at += kTokenBytes) {
    const std::string_view token = completion.substr(at, kTokenBytes);
    json::Array bytes;
    for (const char byte : token) bytes.add(static_cast<int>(static_cast<unsigned char>(byte)));
    entries.add(
        json::Object().add("token", token).add("bytes", bytes).add("logprob", 0).add("top_logprobs", json::Array()));
  }
  return json::Object().add("content", entries).take();
}

}  // namespace tooltrace::simulator
