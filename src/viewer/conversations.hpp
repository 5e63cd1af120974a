#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "report/inspection.hpp"
#include "report/synopsis.hpp"
#include "support/cache.hpp"
#include "viewer/query.hpp"

namespace tooltrace::viewer {

/// The conversations of a store. Each is diagnosed when it is first asked for, and again when it has changed.
class Conversations {
 public:
  /// Gives the command for a finding's next experiment.
  using CommandFor = std::function<std::string(const diagnosis::Finding&, store::EntryId conversation)>;

  Conversations();

  /// One page, the latest first. A search that takes long gives what it has, and says where to go on.
  std::string list(store::Reader& reader, const Query& query);
  /// It is valid until the next call.
  const report::Inspection& inspect(store::Reader& reader, store::EntryId id, const CommandFor& command_for);

 private:
  struct Inspected {
    store::EntryId id;
    Hash revision;
    std::unique_ptr<report::Inspection> inspection;
  };

  const report::Synopsis& synopsis_of(store::Reader& reader, const store::ConversationSummary& conversation);

  /// By conversation and revision.
  Cache<Hash, report::Synopsis> synopses_;
  std::deque<Inspected> inspected_;
};

}  // namespace tooltrace::viewer
