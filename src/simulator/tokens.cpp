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
  for (const std::string_view special : {dsml::kBos, dsml::kEos, dsml::kUser, dsml::kAssistant, dsml::kDsml}) {
    if (skip_special_tokens) replace_all(text, special, "");
  }
  return text;
}

}  // namespace tooltrace::simulator
