// Mends a request by splicing. The same history is always edited to the same bytes, and each edit is worked out once.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "protocol/cut.hpp"
#include "repair/plan.hpp"
#include "repair/restoration.hpp"
#include "support/cache.hpp"
#include "trace/line.hpp"

namespace tooltrace::repair {

struct ServerHabits {
  /// The Chat field that it reads. If unset, the one that it answered the latest known turn in.
  std::optional<ReasoningField> field;
  /// It refuses a turn without reasoning by hosted DeepSeek's rule: while it thinks, after the user's last message.
  bool demands_reasoning = false;
  /// It has refused a request for missing reasoning. Its rule may be a wider one, so every turn is given some.
  bool has_refused = false;
  /// The member of a reasoning item that it reads. If unset, the one that it answered the latest known turn in.
  std::optional<ReasoningField> item_field;
  /// A second Chat field that it reads.
  std::optional<ReasoningField> alias;
};

struct RepairedRequest {
  /// Unset if the request goes as it came.
  std::optional<std::string> body;
  std::vector<protocol::Piece> pieces;
  std::vector<trace::Repair> repairs;
};

/// For one thread.
class RequestRepairer {
 public:
  explicit RequestRepairer(Hash seed);

  /// `known` has an entry for each of the request's history, null where the turn is not known.
  RepairedRequest repair(std::string_view body, const protocol::Cut& cut, const Request& request,
                         const std::vector<KnownTurnPtr>& known, const ServerHabits& habits, const Plan& plan = {});

 private:
  /// A piece in its mended form.
  struct Edit {
    /// Empty if it stays as it is.
    std::string bytes;
    Digest digest;
    std::optional<trace::Repair::Kind> kind;
    std::size_t count = 1;
  };

  class Pass;

  Hash seed_;
  Cache<Digest, std::shared_ptr<const Edit>, DigestHasher> edits_;
};

}  // namespace tooltrace::repair
