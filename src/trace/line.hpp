// The lines of a trace. docs/trace-format.md describes their form in a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "conversation/request.hpp"
#include "support/headers.hpp"
#include "support/time.hpp"

namespace tooltrace::trace {

enum class Ended : std::uint8_t { unstated, complete, client_closed, upstream_closed, timeout };

std::string_view name_of(Ended ended);

/// One piece of an answer, as it came from the server.
struct Arrival {
  /// Since the request was sent.
  Micros after{};
  std::size_t bytes = 0;
  friend bool operator==(const Arrival&, const Arrival&) = default;
};

/// One kind of change that the gateway made, or could not make, and how often.
struct Repair {
  enum class Kind : std::uint8_t {
    reasoning_restored,
    reasoning_converted,
    /// None was known. The empty form was sent if the server demands one.
    reasoning_unknown,
    schema_completed,
    results_reordered,
    empty_delta_fields,
    finish_reason,
    calls_recovered,
    /// This mends no fault of the server, so it is not reported.
    null_delta_fields,
    /// --native kept special tokens that the request spells from being taken as such, in one of two ways.
    tokens_made_plain,
    tokens_escaped,
    // These are made only after the server has refused the conversation.
    characters_replaced,
    empty_calls_removed,
    content_added,
    calls_joined,
    result_quoted,
    result_marked_missing,
  };

  Kind kind;
  std::size_t count = 0;

  [[nodiscard]] std::string_view name() const;
  static std::optional<Kind> kind_named(std::string_view name);
  friend bool operator==(const Repair&, const Repair&) = default;
};

void count_repair(std::vector<Repair>& repairs, Repair::Kind kind, std::size_t count = 1);

/// What the file that an exchange was read from does not hold. That says nothing of what was sent.
struct Lacks {
  bool request = false;
  bool tools = false;
  bool answer = false;

  friend bool operator==(const Lacks&, const Lacks&) = default;
};

/// One HTTP request and its answer. Bodies are exact bytes.
struct Exchange {
  std::string method = "POST";
  std::string url;
  Headers request_headers;
  std::string request;
  std::optional<int> status;
  Headers response_headers;
  std::string answer;
  bool streamed = false;
  Ended ended = Ended::unstated;
  /// Why no answer came, or why it broke off.
  std::string error;
  std::optional<Time> started;
  std::optional<Micros> duration;
  std::vector<Arrival> arrivals;
  /// A keyed hash of the credential.
  std::string caller;
  std::optional<std::string> raw;
  /// How many tokens `raw` was made from. A stream need not tell its usage.
  std::optional<std::int64_t> raw_tokens;
  std::optional<std::string> prompt;
  /// What would give `raw`, where it was wanted and could not be had.
  std::string raw_unavailable;
  /// A JSON array.
  std::optional<std::string> messages_before_serialization;
  /// What the server got and what the client got, where the gateway changed them.
  std::optional<std::string> forwarded_request;
  std::optional<std::string> delivered;
  std::vector<Repair> repairs;
  /// The repairs that --fix left out, because the server refused this request or an earlier one with them.
  std::vector<Repair> withdrawn;
  /// That refusal was for the request's size.
  bool withdrawn_for_size = false;
  /// The server's words, where --fix sent the request again in another form.
  std::string first_refusal;
  /// The hints and server-side tools that --native left out.
  std::vector<std::string> dropped;
  Lacks lacks;
  /// The members that this version does not know, as JSON without the braces.
  std::string other_members;

  /// Unset if this is not a call to a model.
  [[nodiscard]] std::optional<Protocol> protocol() const;
  [[nodiscard]] bool was_accepted() const { return status && *status >= 200 && *status < 300; }
  friend bool operator==(const Exchange&, const Exchange&) = default;
};

/// Any other line. It is kept as it was written, so that no key is lost.
struct Note {
  enum class Kind : std::uint8_t { client_event, environment, server_log, end, unknown };

  Kind kind = Kind::unknown;
  /// One line of JSON.
  std::string json;

  static Note end() { return {Kind::end, R"({"type":"end"})"}; }
  /// The text of a member, or its JSON if it is no string.
  [[nodiscard]] std::string member(std::string_view key) const;
  friend bool operator==(const Note&, const Note&) = default;
};

using Line = std::variant<Exchange, Note>;

struct ClientEvent {
  enum class Kind : std::uint8_t { received, permission_denied, schema_rejected, dispatched, result };

  Kind kind = Kind::received;
  std::optional<std::string> call_id;
  std::optional<std::string> name;
  std::optional<std::string> arguments;
  std::string detail;
  /// It was read from the agent's log, so its place among the exchanges says nothing. Such events come call by call,
  /// each call's `received` first, and in the order of the calls.
  bool afterwards = false;

  /// Unset if the note names no known event.
  static std::optional<ClientEvent> from(const Note& note);
  [[nodiscard]] Note to_note() const;
};

/// One `environment` line with the members of all. Later ones win.
Note merge_environments(const Note& first, const std::vector<Note>& later);

/// Whether both `environment` lines name a server, and not the same.
bool names_other_server(const Note& known, const Note& later);

/// The two in one, or `later` alone if it names another server.
Note later_environment(const Note& known, const Note& later);

struct Environment {
  std::string server;
  std::string server_version;
  std::string model;
  std::string launch_flags;

  /// Takes what `note` states. A change of server voids what was known of the one before.
  void update(const Note& note);
  [[nodiscard]] Note to_note() const;
};

}  // namespace tooltrace::trace
