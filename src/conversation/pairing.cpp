#include "conversation/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "support/text.hpp"

namespace tooltrace {

std::vector<PairingDefect> pairing_defects(const Request& request, std::size_t first) {
  using Kind = PairingDefect::Kind;
  struct Issued {
    std::size_t entry;
    bool answered = false;
  };
  std::vector<PairingDefect> defects;
  std::unordered_map<std::string_view, Issued> issued;
  // The latest entry that is anything but results.
  std::size_t interruption = first;
  for (std::size_t entry = first; entry < request.history.size(); ++entry) {
    const Message& message = *request.history[entry];
    for (const ToolResult& result : message.results) {
      const auto call = issued.find(result.call_id);
      if (call == issued.end()) {
        // The call may be there, in a shape that is not read.
        const Message& before = *request.history[interruption];
        if (before.role != Role::assistant || before.foreign_content.empty())
          defects.push_back({Kind::result_without_call, entry, result.call_id});
      } else if (std::exchange(call->second.answered, true)) {
        defects.push_back({Kind::id_repeated, entry, result.call_id});
      } else if (call->second.entry != interruption) {
        defects.push_back({Kind::result_misplaced, call->second.entry, result.call_id});
      }
    }
    if (message.results.empty() || !message.text.empty()) interruption = entry;
    for (const Call& call : message.calls) {
      const auto [slot, is_new] = issued.try_emplace(call.id, Issued{entry});
      if (!is_new && !slot->second.answered) {
        defects.push_back(
            {slot->second.entry == entry ? Kind::id_repeated : Kind::result_missing, slot->second.entry, call.id});
      }
      slot->second = {entry};
    }
  }
  for (const auto& [id, call] : issued) {
    if (!call.answered) defects.push_back({Kind::result_missing, call.entry, std::string(id)});
  }
  std::ranges::sort(defects, {}, [](const PairingDefect& defect) { return std::tie(defect.entry, defect.call_id); });
  return defects;
}

std::string order_of_roles(const Request& request, std::size_t first) {
  constexpr std::size_t kMostShown = 8;
  constexpr std::array<std::string_view, 5> kRoles = {"system", "user", "assistant", "tool", "other"};
  std::string order;
  for (std::size_t entry = first; entry < request.history.size(); ++entry) {
    if (entry == first + kMostShown) return order + ", …";
    const Message& message = *request.history[entry];
    order.append(entry == first ? "" : ", ").append(kRoles.at(static_cast<std::size_t>(message.role)));
    if (!message.calls.empty()) order += fmt::format(" ({})", counted(message.calls.size(), "call"));
    if (message.role == Role::user && !message.results.empty()) {
      order += fmt::format(" ({})", counted(message.results.size(), "result"));
    }
  }
  return order;
}

}  // namespace tooltrace
