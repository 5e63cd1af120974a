#include "cli/store_flag.hpp"

#include <fmt/core.h>

#include "support/number.hpp"

namespace tooltrace::cli {

std::optional<store::EntryId> parse_id(std::string_view text) { return parse_number<store::EntryId>(text); }

bool names_conversation(const std::vector<std::string>& inputs) {
  return inputs.size() == 1 && parse_id(inputs[0]) && !std::filesystem::exists(inputs[0]);
}

store::EntryId choose_conversation(store::Reader& reader, const std::string& text) {
  if (const std::optional<store::EntryId> id = text.empty() ? reader.latest_conversation() : parse_id(text)) return *id;
  if (!text.empty())
    throw Error(fmt::format("\"{}\" is not a conversation's id. tooltrace traces list shows the ids", text));
  const std::size_t others = reader.count_other_exchanges();
  if (others == 0) throw Error("no conversation has been recorded. Point an agent at tooltrace serve first");
  throw Error(
      fmt::format("the store has {}, but none to /chat/completions, /messages or /responses. tooltrace traces export "
                  "--all shows them",
                  counted(others, "request")));
}

}  // namespace tooltrace::cli
