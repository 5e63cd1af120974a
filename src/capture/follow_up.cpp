#include "capture/follow_up.hpp"

#include "json/write.hpp"

namespace tooltrace::capture {
namespace {

constexpr std::string_view kShowSlots =
    "Start llama-server with LLAMA_SERVER_SLOTS_DEBUG=1, or send Chat requests that are not streamed.";

/// Each server has its own key.
std::optional<std::string> text_in(const net::Incoming& answer) {
  const json::Document document(answer.body);
  for (const std::string_view key : {"prompt", "text", "content"}) {
    if (succeeded(answer) && document[key].is_string()) return document[key].string();
  }
  return std::nullopt;
}

}  // namespace

std::size_t FollowUp::ask(Question question) {
  questions_.push_back(std::move(question));
  return questions_.size() - 1;
}

FollowUp::FollowUp(std::string_view server, Crop crop, const Request& request, std::string_view body,
                   const Answer& answer, bool may_read_slots)
    : captured_(std::move(crop.captured)), is_llama_(server == "llama.cpp") {
  if (is_llama_) {
    if (!captured_.prompt && request.protocol == Protocol::chat) prompt_ = ask({"/apply-template", std::string(body)});
    if (captured_.raw || !may_read_slots) return;
    slots_ = ask({"/slots"});
    clues_ = SlotClues::of(request, answer);
    return;
  }
  // A character can span tokens, so each list is turned into text in one piece.
  const auto detokenize = [&](const std::string& ids) {
    json::Object question;
    question.add("model", request.model);
    if (server == "sglang") question.add("skip_special_tokens", false);
    std::string text = question.add("tokens", json::Array()).take();
    text.insert(text.size() - 2, ids);
    return ask({"/detokenize", std::move(text)});
  };
  if (!crop.output_ids.empty()) raw_ = detokenize(crop.output_ids);
  if (!crop.prompt_ids.empty()) prompt_ = detokenize(crop.prompt_ids);
}

Captured FollowUp::conclude(const std::vector<net::Incoming>& answers) {
  if (raw_) captured_.raw = text_in(answers[*raw_]);
  if (prompt_) clues_.prompt = captured_.prompt = text_in(answers[*prompt_]);
  if (slots_) {
    const net::Incoming& answer = answers[*slots_];
    const json::Document slots(answer.body);
    if (std::optional<Captured> own = find_own_slot(slots.root(), clues_)) return std::move(*own);
    const bool may_pass = answer.status == 500 || answer.status == 502 || answer.status == 503 || answer.status == 504;
    found_slots_hidden_ = answer.state == net::Incoming::State::complete && !may_pass &&
                          !contains(answer.body, "\"generated\"") && !contains(answer.body, "\"is_processing\":true");
  }
  if (captured_.raw) return std::move(captured_);
  if (is_llama_) {
    captured_.unavailable =
        !slots_ || found_slots_hidden_
            ? kShowSlots
            : "Another request took llama-server's slot before it was read. Send one request at a time, or raise -np.";
  } else {
    captured_.unavailable =
        raw_ ? "The server's /detokenize did not answer. It is at the root, not under /v1: let any proxy forward it."
             : "The server gave no token ids. Upgrade it, or let any proxy pass return_token_ids.";
  }
  return std::move(captured_);
}

}  // namespace tooltrace::capture
