#include "repair/restoration.hpp"

#include "json/value.hpp"
#include "repair/lost_reasoning.hpp"
#include "support/text.hpp"

namespace tooltrace::repair {
namespace {

using Kind = trace::Repair::Kind;

bool was_lost(const Reasoning& sent, const Reasoning& original) {
  if (!original.is_present() || original.is_withheld) return false;
  if (!sent.is_present()) return true;
  return trim(sent.text) != trim(original.text) && !is_blank(original.text) &&
         (is_placeholder(sent.text) || is_cut_copy(sent.text, original.text));
}

bool details_hold_text(const Reasoning& reasoning) {
  std::string text;
  const json::Document details(reasoning.details);
  for (const json::Value detail : details.root().items()) detail["text"].append_to(text);
  return trim(text) == trim(reasoning.text);
}

/// Whether a reasoning item has its text where a server that reads `field` does not look.
bool is_in_other_member(const Reasoning& sent, ReasoningField field) {
  if (field != ReasoningField::encrypted_content) return sent.field == ReasoningField::encrypted_content;
  return !sent.text.empty() && !sent.has_in_encrypted_content(sent.text);
}

}  // namespace

Restoration restore(const Message& turn, const Reasoning* original, const Wants& wants) {
  const Reasoning& sent = turn.reasoning;
  const bool is_chat = wants.field < ReasoningField::thinking_block;
  const bool is_already_read = original != nullptr && wants.field == ReasoningField::encrypted_content &&
                               sent.has_in_encrypted_content(original->text);
  if (is_already_read) return {};
  Restoration result;
  if (original != nullptr && was_lost(sent, *original)) {
    result = {*original, Kind::reasoning_restored};
  } else if (sent.is_present()) {
    if (!is_chat && !is_in_other_member(sent, wants.field)) return {};
    // An empty string under the other name does no harm.
    if (sent.field == wants.field && sent.under_both_names && !sent.is_doubled) return {};
    result = {sent, Kind::reasoning_converted};
    // The details repeat the text, so they would undo what the client changed in it.
    if (original != nullptr && sent.details.empty() && trim(sent.text) == trim(original->text))
      result.reasoning->details = original->details;
  } else if (wants.demands_reasoning) {
    result = {Reasoning{.presence = Presence::present}, Kind::reasoning_unknown};
  } else {
    return {.kind = original == nullptr ? std::optional(Kind::reasoning_unknown) : std::nullopt};
  }
  Reasoning& reasoning = *result.reasoning;
  reasoning.field = wants.field;
  if (wants.field != ReasoningField::reasoning_details) return result;
  if (reasoning.details.empty()) reasoning.field = ReasoningField::reasoning;
  // Details that are encrypted do not stand in for the text beside them.
  const bool needs_both = !sent.details.empty() && result.kind == Kind::reasoning_converted && !details_hold_text(sent);
  return needs_both ? Restoration{} : result;
}

bool has_second_text(json::Value item, const Reasoning& sent, const Reasoning* original) {
  const std::string_view kept = original != nullptr && was_lost(sent, *original) ? original->text : sent.text;
  const auto is_other = [kept](std::string_view text) {
    return trim(text) != trim(kept) && !is_placeholder(text) && !is_cut_copy(text, kept);
  };
  std::string details;
  for (const json::Value detail : item["reasoning_details"].items()) detail["text"].append_to(details);
  if (is_other(item["reasoning"].string()) || is_other(details)) return true;
  // Where the summary was the reasoning itself, another summary is the client's edit of it.
  if (original == nullptr || original->field != ReasoningField::encrypted_content) return false;
  std::string summary;
  for (const json::Value part : item["summary"].items()) part["text"].append_to(summary);
  return is_other(summary) || is_other(item["encrypted_content"].string());
}

}  // namespace tooltrace::repair
