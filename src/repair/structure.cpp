#include "repair/structure.hpp"

#include <algorithm>

#include "json/splice.hpp"

namespace tooltrace::repair {

CompletedTools complete_schemas(std::string_view list) {
  const Toolset tools{std::string(list)};
  json::Splice splice(tools.text());
  CompletedTools completed;
  for (const Tool& tool : tools.all()) {
    if (!tool.has_incomplete_schema()) continue;
    ++completed.count;
    if (!tool.schema["type"].is_set()) splice.set(tool.schema, "type", R"("object")");
    if (tool.schema["required"].type() == json::Type::null) splice.set(tool.schema, "required", "[]");
  }
  completed.list = splice.apply();
  return completed;
}

std::vector<Move> find_strays(const Request& request) {
  std::vector<Move> moves;
  const std::vector<Call>* calls = nullptr;
  std::vector<std::size_t> strays;
  std::size_t first_move = 0;
  for (const HistoryEntry& entry : request.history) {
    if (entry->role == Role::assistant) {
      calls = &entry->calls;
      strays.clear();
      first_move = moves.size();
    } else if (calls != nullptr && entry->results.empty()) {
      strays.push_back(entry.first_item);
    } else if (calls != nullptr && !strays.empty() &&
               std::ranges::count(*calls, entry->results[0].call_id, &Call::id) > 0) {
      moves.resize(first_move);
      for (const std::size_t stray : strays) moves.push_back({stray, entry.first_item});
    }
  }
  return moves;
}

std::string with_results_first(std::string_view message) {
  const json::Document document(message);
  const json::Value content = document["content"];
  json::Splice splice(message);
  for (const json::Value block : content.items()) {
    if (block["type"].is("tool_result")) continue;
    splice.remove(content, block);
    splice.append(content, block.raw());
  }
  return splice.apply();
}

}  // namespace tooltrace::repair
