#include "store/call_index.hpp"

#include <algorithm>
#include <utility>

#include "store/reader.hpp"

namespace tooltrace::store {
namespace {

constexpr std::size_t kBudget = std::size_t{8} << 20U;

}  // namespace

CallIndex::CallIndex(Store& store) : store_(store), conversations_(kBudget) {}

std::optional<EntryId> CallIndex::find(const std::string& call_id, EntryId own_source) {
  if (conversations_.find(call_id) == nullptr) {
    const EntryId last = store_.database().integer("SELECT max(id) FROM entries").value_or(0);
    const Query row = store_.database().query(
        "SELECT summary, streamed, coalesce(delivered, answer), conversation FROM entries WHERE id > ? AND call_ids <> "
        "0 AND source <> ?",
        std::max(std::exchange(seen_, last), last - 2048), own_source);
    while (row->next()) {
      for (const Call& call : answer_in(*row).message.calls) {
        conversations_.put(call.id, row->integer(3), call.id.size());
        if (!call.streamed_id.empty()) conversations_.put(call.streamed_id, row->integer(3), call.streamed_id.size());
      }
    }
  }
  const EntryId* const known = conversations_.find(call_id);
  return known == nullptr ? std::nullopt : std::optional(*known);
}

}  // namespace tooltrace::store
