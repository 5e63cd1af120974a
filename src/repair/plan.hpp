// Which repairs a request gets, and which to try after the server has refused it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "servers/refusal.hpp"

namespace tooltrace::repair {

/// The mends for a stuck conversation. They are made only after a refusal.
struct Mends {
  /// Half characters, empty lists of calls, and messages without content.
  bool forms = false;
  /// A turn with calls needs no content, so it is given some only for a server that asks for it.
  bool content_beside_calls = false;
  /// Calls and results that do not go together.
  bool pairing = false;

  friend bool operator==(const Mends&, const Mends&) = default;
};

struct Plan {
  /// The turns whose reasoning is restored. The open ones follow the user's last message.
  enum class Reach : std::uint8_t { all_turns, open_turns, no_turn };

  bool edits_reasoning = true;
  Reach reach = Reach::all_turns;
  /// Schemas are completed, and stray messages are moved.
  bool tidies = true;
  /// The server has refused a request for missing reasoning.
  bool fills_reasoning = false;
  Mends mends;
  /// What it leaves out is left out because the request was too large.
  bool is_for_size = false;

  [[nodiscard]] bool leaves_out_repairs() const { return !edits_reasoning || reach != Reach::all_turns || !tidies; }
  /// The request as the client sent it.
  [[nodiscard]] Plan without_repairs() const {
    return {.edits_reasoning = false, .reach = reach, .tidies = false, .is_for_size = is_for_size};
  }
  friend bool operator==(const Plan&, const Plan&) = default;
};

/// An error that came in place of any output.
struct ServerError {
  ServerError(int given_status, std::string given_message);

  /// False for errors that no request's body causes, such as a rate limit or a server that is down.
  [[nodiscard]] bool may_be_about_body() const;
  [[nodiscard]] bool is_about_size() const { return refusal == servers::Refusal::context_limit; }
  /// It objects to reasoning as such, and not to the signature or id of one turn's.
  [[nodiscard]] bool names_reasoning() const;
  /// It objects to the replayed turns, which are what `--fix` mends.
  [[nodiscard]] bool is_about_history() const;
  /// The same request might have been accepted a moment later.
  [[nodiscard]] bool may_be_transient() const;

  int status;
  std::string message;
  servers::Refusal refusal;
};

/// The plans to try after `refused`, the likeliest first. One of them is the request as the client sent it.
std::vector<Plan> plans_after(const Plan& refused, const ServerError& error);

}  // namespace tooltrace::repair
