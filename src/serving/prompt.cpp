#include "serving/prompt.hpp"

#include "dsml/quoted_tokens.hpp"
#include "dsml/tokens.hpp"
#include "json/string.hpp"
#include "json/write.hpp"

namespace tooltrace::serving {

// A tokenizer never joins text across a BOS. So one is put into each spelt token, and taken out of the ids again.
std::string Prompt::text_to_tokenize() const { return dsml::split_at(text_, splits_, dsml::kBos); }

std::optional<std::int64_t> Prompt::take_tokens(json::Value tokens) {
  const auto count = static_cast<std::int64_t>(tokens.size());
  if (form_ == Form::text) return count > 0 ? std::optional(count) : std::nullopt;
  const std::string_view bos = tokens.at(0).raw();
  json::Array ids;
  std::size_t separators = 0;
  for (const json::Value id : tokens.items()) {
    if (id.raw() == bos && !ids.empty()) {
      ++separators;
    } else {
      ids.add(json::Raw{id.raw()});
    }
  }
  // With another count, this tokenizer has no such BOS, or adds one of its own.
  form_ = separators == splits_.size() ? Form::ids : Form::escaped;
  ids_ = ids.take();
  return form_ == Form::ids ? std::optional(count - static_cast<std::int64_t>(separators)) : std::nullopt;
}

std::string Prompt::to_json(bool server_adds_bos, std::string_view continuation) const {
  if (form_ == Form::ids) return ids_;
  const std::string text = dsml::split_at(text_, splits_, "\\").append(continuation);
  return json::quote(
      std::string_view(text).substr(server_adds_bos && text.starts_with(dsml::kBos) ? dsml::kBos.size() : 0));
}

}  // namespace tooltrace::serving
