#include "experiment/shrinking.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "json/splice.hpp"
#include "json/write.hpp"
#include "protocol/request_reader.hpp"
#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

using json::Value;

/// One thing that a request might do without.
struct Cut {
  Value container;
  /// They go, unless there is a replacement for the one of them.
  std::vector<Value> values;
  std::string replacement;
};

using Cuts = std::vector<Cut>;

constexpr std::size_t kShortText = 24;

/// A turn goes together with its results, or its going would be a fault of its own.
Cuts turns_of(Protocol protocol, const std::string& body, Value root) {
  const Value list = root[protocol::wire_of(protocol).history_key];
  const std::vector<Value> items(list.items().begin(), list.items().end());
  Cuts cuts;
  for (const HistoryEntry& entry : protocol::read_request(protocol, body).history) {
    if (entry.item_count == 0) continue;
    if (cuts.empty() || entry->results.empty()) cuts.push_back({list});
    for (std::size_t index = 0; index < entry.item_count; ++index)
      cuts.back().values.push_back(items.at(entry.first_item + index));
  }
  return cuts;
}

Cuts tools_of(Protocol /*protocol*/, const std::string& /*body*/, Value root) {
  Cuts cuts;
  for (const Value tool : root["tools"].items()) cuts.push_back({root["tools"], {tool}});
  return cuts;
}

Cuts settings_of(Protocol protocol, const std::string& /*body*/, Value root) {
  Cuts cuts;
  for (const json::Member member : root.members()) {
    const bool is_needed = member.key.is("model") || member.key.is(protocol::wire_of(protocol).history_key) ||
                           (member.key.is("tools") && member.value.is_filled()) ||
                           (protocol == Protocol::messages && member.key.is("max_tokens"));
    if (!is_needed) cuts.push_back({root, {member.value}});
  }
  return cuts;
}

void add_details(Value value, Cuts& cuts) {
  for (const json::Member member : value.members()) {
    if (member.key.is("description") || member.key.is("cache_control") || member.key.is("$schema")) {
      if (!member.value["type"].is("string")) cuts.push_back({value, {member.value}});
      continue;
    }
    if (!member.key.is("properties")) {
      add_details(member.value, cuts);
      continue;
    }
    for (const json::Member property : member.value.members()) {
      const auto is_it = [&](Value name) { return json::same(name, property.key); };
      if (std::ranges::any_of(value["required"].items(), is_it)) {
        add_details(property.value, cuts);
      } else {
        cuts.push_back({member.value, {property.value}});
      }
    }
  }
  for (const Value item : value.items()) add_details(item, cuts);
}

/// Descriptions, optional properties and hints.
Cuts details_of(Protocol /*protocol*/, const std::string& /*body*/, Value root) {
  Cuts cuts;
  add_details(root, cuts);
  return cuts;
}

void add_texts(Value value, std::string_view key, const std::function<void(Value, std::string_view key)>& on_text) {
  constexpr std::array<std::string_view, 6> kNames = {"model", "name", "id", "call_id", "tool_call_id", "tool_use_id"};
  if (value.is_string() && value.raw().size() > kShortText + 2 && std::ranges::count(kNames, key) == 0)
    on_text(value, key);
  for (const json::Member member : value.members()) add_texts(member.value, member.key.string(), on_text);
  for (const Value item : value.items()) add_texts(item, key, on_text);
}

/// The place at or after `at` where a character starts.
std::size_t boundary_at(std::string_view text, std::size_t at) {
  while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80) ++at;
  return std::min(at, text.size());
}

enum class Keep : std::uint8_t { opening, first_half, second_half };

std::string shortened(Value value, std::string_view key, Keep keep) {
  const std::string text = value.string();
  if (const json::Document arguments(text); key == "arguments" && arguments.root().is_object()) {
    json::Splice splice(text);
    add_texts(arguments.root(), "",
              [&](Value inner, std::string_view /*key*/) { splice.replace(inner, shortened(inner, "", keep)); });
    return json::quote(splice.apply());
  }
  const std::size_t middle = boundary_at(text, keep == Keep::opening ? kShortText / 2 : text.size() / 2);
  return json::quote(keep == Keep::second_half ? text.substr(middle) : text.substr(0, middle));
}

template <Keep Kept>
Cuts texts_of(Protocol /*protocol*/, const std::string& /*body*/, Value root) {
  Cuts cuts;
  add_texts(root, "", [&](Value text, std::string_view key) {
    if (std::string shorter = shortened(text, key, Kept); shorter.size() < text.raw().size())
      cuts.push_back({{}, {text}, std::move(shorter)});
  });
  return cuts;
}

/// Tries many cuts at once, and halves only the groups that hold one that cannot be made.
class Search {
 public:
  Search(const std::string& body, const Cuts& cuts, const StillFails& still_fails)
      : body_(body), cuts_(cuts), still_fails_(still_fails), is_made_(cuts.size()) {}

  std::string run() {
    if (!cuts_.empty()) cut(0, cuts_.size(), false);
    return applied();
  }

 private:
  /// Gives whether all of them could be made.
  bool cut(std::size_t begin, std::size_t end, bool is_known_to_hold_one) {
    if (!is_known_to_hold_one) {
      mark(begin, end, true);
      const std::optional<bool> fails = still_fails_(applied());
      if (fails == true) return true;
      mark(begin, end, false);
      if (!fails) return false;
    }
    if (end - begin == 1) return false;
    const std::size_t middle = begin + ((end - begin) / 2);
    const bool first_half_went = cut(begin, middle, false);
    cut(middle, end, first_half_went);
    return false;
  }

  void mark(std::size_t begin, std::size_t end, bool is_made) {
    for (std::size_t index = begin; index < end; ++index) is_made_[index] = is_made;
  }

  [[nodiscard]] std::string applied() const {
    json::Splice splice(body_);
    for (std::size_t index = 0; index < cuts_.size(); ++index) {
      const Cut& each = cuts_[index];
      if (!is_made_[index]) continue;
      if (!each.replacement.empty()) {
        splice.replace(each.values[0], each.replacement);
      } else {
        for (const Value value : each.values) splice.remove(each.container, value);
      }
    }
    return splice.apply();
  }

  const std::string& body_;
  const Cuts& cuts_;
  const StillFails& still_fails_;
  std::vector<bool> is_made_;
};

}  // namespace

Shrunk shrink(Protocol protocol, std::string body, const StillFails& still_fails) {
  bool is_spent = false;
  std::unordered_set<Hash> passing;
  const StillFails asking_once = [&](const std::string& candidate) -> std::optional<bool> {
    if (is_spent) return std::nullopt;
    if (passing.contains(hash(candidate))) return false;
    const std::optional<bool> fails = still_fails(candidate);
    is_spent = !fails;
    if (fails == false) passing.insert(hash(candidate));
    return fails;
  };
  constexpr std::array kPhases = {turns_of,
                                  tools_of,
                                  texts_of<Keep::opening>,
                                  details_of,
                                  settings_of,
                                  texts_of<Keep::first_half>,
                                  texts_of<Keep::second_half>};
  for (std::size_t before = 0; !is_spent && std::exchange(before, body.size()) != body.size();) {
    for (const auto phase : kPhases) {
      const json::Document document(body);
      const Cuts cuts = phase(protocol, body, document.root());
      body = Search(body, cuts, asking_once).run();
    }
  }
  return {std::move(body), !is_spent};
}

}  // namespace tooltrace::experiment
