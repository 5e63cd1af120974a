#include "capture/follow_up.hpp"

#include <algorithm>
#include <utility>

#include "json/write.hpp"
#include "servers/profile.hpp"
#include "servers/raw_completion.hpp"

namespace tooltrace::capture {
namespace {

/// Each server has its own key.
std::optional<std::string> text_in(const net::Incoming& answer) {
  const json::Document document(answer.body);
  for (const std::string_view key : {"prompt", "text", "content"}) {
    if (succeeded(answer) && document[key].is_string()) return document[key].string();
  }
  return std::nullopt;
}

bool has_media(const Request& request) {
  return std::ranges::any_of(request.history,
                             [](const HistoryEntry& entry) { return !entry->foreign_content.empty(); });
}

}  // namespace

std::size_t FollowUp::ask(Question question) {
  questions_.push_back(std::move(question));
  return questions_.size() - 1;
}

/// A character can span tokens, so each list is turned into text in one piece.
std::size_t FollowUp::ask_to_detokenize(std::string_view ids) {
  json::Object question;
  question.add("model", model_);
  if (server_ == "sglang") question.add("skip_special_tokens", false);
  std::string text = question.add("tokens", json::Array()).take();
  text.insert(text.size() - 2, ids);
  return ask({servers::tokenizer_route(server_, "detokenize"), std::move(text)});
}

FollowUp::FollowUp(std::string_view server, Method method, Crop crop, const Request& request, std::string_view body,
                   const Answer& answer, bool may_ask)
    : server_(server),
      model_(request.model),
      protocol_(request.protocol),
      is_too_large_(is_too_large_for(method, body)),
      has_output_ids_(!crop.output_ids.empty()),
      captured_(std::move(crop.captured)) {
  if (server == "llama.cpp") {
    if (!captured_.prompt && request.protocol == Protocol::chat) prompt_ = ask({"/apply-template", std::string(body)});
    if (captured_.raw || !may_ask || !answer.is_complete()) return;
    slots_ = ask({"/slots"});
    clues_ = SlotClues::of(request, answer);
    return;
  }
  // The server would fetch and process the images a second time.
  if (method == Method::rendered_prompt && may_ask && !has_media(request))
    rendering_ = ask({"/v1/messages/render", std::string(body)});
  if (has_output_ids_) {
    captured_.raw_tokens = std::ranges::count(crop.output_ids, ',') + 1;
    raw_ = ask_to_detokenize(crop.output_ids);
  }
  if (!crop.prompt_ids.empty() && !captured_.prompt) prompt_ = ask_to_detokenize(crop.prompt_ids);
}

void FollowUp::read(const std::vector<net::Incoming>& answers) {
  if (const auto at = std::exchange(raw_, std::nullopt)) {
    if (std::optional<std::string> text = text_in(answers[*at])) captured_.raw = std::move(text);
  }
  if (const auto at = std::exchange(prompt_, std::nullopt)) clues_.prompt = captured_.prompt = text_in(answers[*at]);
  if (const auto at = std::exchange(rendering_, std::nullopt)) {
    if (answers[*at].status == 404) unsupported_ = Method::rendered_prompt;
    const json::Document rendered(answers[*at].body);
    if (const std::string_view ids = ids_in(rendered["token_ids"]); !ids.empty()) prompt_ = ask_to_detokenize(ids);
  }
  if (slots_) read_slots(answers[*slots_]);
}

void FollowUp::read_slots(const net::Incoming& answer) {
  const json::Document slots(answer.body);
  if (std::optional<Captured> own = find_own_slot(slots.root(), clues_)) {
    captured_ = std::move(*own);
    return;
  }
  const bool may_pass = answer.status == 500 || answer.status == 502 || answer.status == 503 || answer.status == 504;
  if (answer.state == net::Incoming::State::complete && !may_pass && !contains(answer.body, "\"generated\"") &&
      !contains(answer.body, "\"is_processing\":true"))
    unsupported_ = Method::slots;
}

std::string FollowUp::why_no_raw() const {
  if (server_ == "llama.cpp") {
    return !slots_ || unsupported_
               ? "Start llama-server with LLAMA_SERVER_SLOTS_DEBUG=1, or send Chat requests that are not streamed."
               : "Another request took llama-server's slot before it was read. Send one request at a time, or raise "
                 "-np.";
  }
  if (!servers::always_gives_raw(server_, protocol_)) return servers::raw_advice(server_, protocol_, true);
  if (is_too_large_) return "The request is too large to capture on Responses. Add --native, or use Chat Completions.";
  if (has_output_ids_)
    return "The server's " + servers::tokenizer_route(server_, "detokenize") +
           " did not answer. Let any proxy forward it.";
  return "The server gave no token ids. It is too old, or a router or proxy drops the member that asks for them. Use "
         "the server without the router, or add --native.";
}

Captured FollowUp::conclude() {
  if (!captured_.raw) {
    captured_.unavailable = why_no_raw();
    captured_.raw_tokens.reset();
  }
  return std::move(captured_);
}

}  // namespace tooltrace::capture
