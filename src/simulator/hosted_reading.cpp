#include "simulator/hosted_reading.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "servers/contract.hpp"

namespace tooltrace::simulator {
namespace {

/// The API ignores what it cannot show the model, or puts a marker in its place.
void make_renderable(HistoryEntry& entry) {
  if (entry->foreign_content.empty()) return;
  auto copy = std::make_shared<Message>(*entry);
  copy->foreign_content.clear();
  entry.message = std::move(copy);
}

bool can_force_call(const Request& request) {
  if (request.tool_choice == ToolChoice::named) {
    const Tool* const chosen = request.tools->find(request.chosen_tool);
    return chosen != nullptr && !chosen->is_built_in;
  }
  // In Messages, `any` forces nothing.
  return request.protocol != Protocol::messages && !std::ranges::all_of(request.tools->all(), &Tool::is_built_in);
}

}  // namespace

Request as_hosted_reads(Request request, json::Value body) {
  request.thinking = servers::hosted_thinks(request.protocol, body);
  request.continues_on_server = false;
  request.allows_parallel_calls = true;
  if (request.forces_call() && !can_force_call(request)) request.tool_choice = ToolChoice::automatic;
  std::ranges::for_each(request.history, make_renderable);
  if (request.whole.dialogue == 0) {
    // Instructions alone get an answer too.
    request.history.push_back({std::make_shared<const Message>(Message{.role = Role::user})});
    request.whole.extend(Role::user, 1);
  }
  return request;
}

}  // namespace tooltrace::simulator
