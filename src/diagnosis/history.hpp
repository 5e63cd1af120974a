// Does a request carry the earlier turns back as the server returned them?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnosis/finding.hpp"
#include "diagnosis/scene.hpp"
#include "diagnosis/turn.hpp"
#include "trace/linker.hpp"

namespace tooltrace::diagnosis {

/// A request's place in its conversation.
struct Past {
  trace::Link link;
  /// Null if the answer that it continues was not seen.
  const Turn* parent;
  /// The last turn of the model as the request has it, in one piece. Null if there is none.
  MessagePtr replay;
  /// The client's own list of messages, if it reported one.
  std::optional<Request> unserialised;
};

/// One field in which two copies of a turn differ.
struct FieldChange {
  std::string field;
  std::string before;
  std::string after;
};

std::vector<FieldChange> compare_turns(const Message& before, const Message& after);

/// Adds the changes that the replay, or the client's serialiser, made.
void show_changes(Finding& finding, const Past& past, const Request& request);

/// Notes in `parent` what `scene`'s request does with each of its calls.
void record_sequel(Turn& parent, const Scene& scene, const Past& past, std::int64_t exchange);

/// What is wrong with the history of a request that the server did not refuse for it. `follow_calls` does the calls.
Findings check_history(const Scene& scene, const Past& past);

/// How many times running the history ends in `turn`'s calls with one and the same result.
std::size_t times_made(const Request& request, const Message& turn);

std::size_t count_reasonings(const Request& request, std::size_t end);

}  // namespace tooltrace::diagnosis
