#include "store/turn_evidence.hpp"

#include <algorithm>

#include "conversation/call_check.hpp"
#include "json/outline.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::store {
namespace {

/// The tools and the system text make at most five pieces on either side of the history. The sixth is a message.
constexpr std::size_t kPiecesAtEachEnd = 6;
constexpr std::size_t kLongestCounter = 4;
constexpr std::size_t kShortestSharedId = 8;

/// Such as `call_0`, `call1` or `functions.read:3`.
bool is_counted_id(std::string_view id) {
  const std::size_t stem = id.find_last_not_of("0123456789") + 1;
  if (stem == id.size() || id.size() - stem > kLongestCounter) return false;
  return stem == 0 || !is_letter(id[stem - 1]) || id.substr(0, stem) == "call";
}

std::string letters_and_digits(std::string_view id) {
  std::string kept(id);
  std::erase_if(kept, [](char c) { return !is_letter(c) && !is_digit(c); });
  return kept;
}

/// Any other id may be one that the server gave to a turn that was not recorded.
bool stands_for_id(std::string_view copy, const Call& call) {
  if (call.has_id(copy) || call.id.empty()) return true;
  const std::string given = letters_and_digits(call.id);
  const std::string sent = letters_and_digits(copy);
  if (given == sent) return true;
  if (is_counted_id(call.id)) return false;
  // Clients number their calls anew, shorten ids and put prefixes before them.
  return is_counted_id(copy) ||
         (std::min(given.size(), sent.size()) >= kShortestSharedId && (contains(given, sent) || contains(sent, given)));
}

std::optional<TurnSettings> settings_in(const std::string& request) {
  const std::optional<json::Outline> outline = json::outline(request);
  if (!outline) return std::nullopt;
  TurnSettings settings;
  json::Document value;
  for (const json::Outline::Part& member : outline->members) {
    if (member.key == "model") settings.model = value.parse(member.value).string();
    if (member.key == "n") settings.has_several_choices = value.parse(member.value).number().value_or(1) > 1;
    if (member.key != "thinking") continue;
    const json::Value type = value.parse(member.value)["type"];
    settings.asks_for_thinking = type.is_string() && !type.is("disabled");
  }
  return settings;
}

}  // namespace

std::optional<TurnSettings> read_turn_settings(Pieces& pieces, std::string_view manifest) {
  if (auto settings = settings_in(pieces.get_ends(manifest, kPiecesAtEachEnd))) return settings;
  return settings_in(pieces.get(manifest));
}

bool has_same_calls(const Message& original, const Message& copy) {
  return std::ranges::equal(original.calls, copy.calls, [](const Call& call, const Call& other) {
    const std::optional<ArgumentChange> change = compare_arguments(call.json(), other.json());
    // An agent rewrites a call that it could not run, and then only its id is left.
    const bool was_unfit = json::Document(call.json()).error().has_value() || call.name != other.name;
    return stands_for_id(other.id, call) && (!change || change->cosmetic || (was_unfit && call.has_id(other.id)));
  });
}

bool is_first_choice(std::string_view answer, const Message& first, const Message& copy) {
  const bool has_own_ids = first.fingerprint.ids == copy.fingerprint.ids;
  const json::Document whole(answer);
  if (whole.error()) {
    // Only the first choice of a stream is decoded, so nothing but an id that stands once in it is proof.
    if (!has_own_ids || !copy.has_distinctive_ids()) return false;
    return answer.find(copy.calls[0].id) == answer.rfind(copy.calls[0].id);
  }
  const auto fits = [&](json::Value choice) {
    Message other = protocol::wire_of(Protocol::chat).read_item(choice["message"]);
    other.role = Role::assistant;
    other.take_fingerprint();
    if (other.fingerprint.content != first.fingerprint.content) return false;
    return !has_own_ids || other.fingerprint.ids == copy.fingerprint.ids;
  };
  return std::ranges::count_if(whole["choices"].items(), fits) == 1;
}

}  // namespace tooltrace::store
