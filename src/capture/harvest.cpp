#include "capture/harvest.hpp"

#include <algorithm>

namespace tooltrace::capture {
namespace {

using json::Value;

void add_ids(std::string& ids, Value list) {
  if (const std::string_view more = ids_in(list); !more.empty()) ids.append(ids.empty() ? "" : ",").append(more);
}

void set_to_null(Value value, json::Splice& splice) {
  if (value.is_set()) splice.replace(value, "null");
}

}  // namespace

std::string_view ids_in(Value list) {
  return list.is_array() && list.is_filled() ? list.raw().substr(1, list.raw().size() - 2) : "";
}

bool Harvest::was_added(std::string_view key) const { return std::ranges::count(added_keys_, key) > 0; }

void Harvest::advance(std::string_view input_so_far, Moment /*now*/) {
  if (streamed_) {
    read_events(input_so_far, false);
  } else {
    pass_leading_blanks(input_so_far);
  }
}

/// The prompt's ids are most of the answer, and nothing needs them one by one. So they are taken out before it is
/// parsed.
std::string_view Harvest::without_prompt_ids(std::string_view text) {
  constexpr std::string_view kOpening = R"("prompt_token_ids":[)";
  const std::size_t key =
      crop_.prompt_ids.empty() && was_added("return_token_ids") ? text.find(kOpening) : std::string_view::npos;
  const std::size_t end = text.find(']', key);
  if (end == std::string_view::npos) return text;
  crop_.prompt_ids = Span{key + kOpening.size(), end}.in(text);
  return shortened_.assign(text.substr(0, key + kOpening.size())).append(text.substr(end));
}

void Harvest::finish(std::string_view input) {
  if (streamed_) {
    read_events(input, true);
    return;
  }
  pass_leading_blanks(input);
  const std::string_view body = without_prompt_ids(input.substr(out().size()));
  json::Splice splice(body);
  reap(document_.parse(body), splice);
  out() += splice.apply();
}

void Harvest::read_events(std::string_view input, bool is_final) {
  while (std::optional<protocol::SseEvent> event = splitter_.next(input, is_final)) {
    const std::string_view text = without_prompt_ids(event->span.in(input));
    if (protocol_ == Protocol::responses && !contains(text, R"("output_messages")")) {
      out() += text;
      continue;
    }
    protocol::SseSplitter again;
    if (text.data() == shortened_.data()) event = again.next(text, true);
    json::Splice splice(text);
    // Data that is spread over several lines is no view of the input, and no server that gives ids sends it.
    const bool is_plain = event->data && !contains(*event->data, "\n");
    if (!is_plain || reap(document_.parse(*event->data), splice)) out() += splice.apply();
  }
}

void Harvest::read_logprobs(Value entries) {
  if (!entries.is_filled()) return;
  std::string raw;
  for (const Value entry : entries.items()) {
    for (const Value byte : entry["bytes"].items()) raw += static_cast<char>(byte.integer().value_or(0));
  }
  crop_.captured.raw = std::move(raw);
}

bool Harvest::reap(Value body, json::Splice& splice) {
  if (protocol_ == Protocol::chat) return reap_chat(body, splice);
  reap_response(streamed_ ? body["response"] : body, splice);
  return true;
}

void Harvest::reap_response(Value response, json::Splice& splice) {
  // There are more messages only where the server ran tools itself, and none of them is then the whole completion.
  const Value input = response["input_messages"];
  const Value output = response["output_messages"];
  if (input.size() == 1 && output.size() == 1) {
    // The text of the completion lacks its special tokens. It stands in if the ids cannot be turned into text.
    if (output.at(0)["message"].is_string()) crop_.captured.raw = output.at(0)["message"].string();
    crop_.output_ids = ids_in(output.at(0)["tokens"]);
    if (input.at(0)["message"].is_filled()) crop_.captured.prompt = input.at(0)["message"].string();
    crop_.prompt_ids = ids_in(input.at(0)["tokens"]);
  }
  if (was_added("enable_response_messages")) {
    set_to_null(input, splice);
    set_to_null(output, splice);
  }
  if (!was_added("include")) return;
  for (const Value item : response["output"].items()) {
    const Value logprobs = item["content"].at(0)["logprobs"];
    read_logprobs(logprobs);
    set_to_null(logprobs, splice);
  }
  // SGLang decodes each token alone, which spoils a character that spans two.
  if (contains(crop_.captured.raw.value_or(""), "\uFFFD")) crop_.captured.raw.reset();
}

bool Harvest::reap_chat(Value body, json::Splice& splice) {
  const Value choices = body["choices"];
  bool is_ours_alone = false;
  for (const Value choice : choices.items()) {
    const Value ids = choice[choice["response_token_ids"].exists() ? "response_token_ids" : "token_ids"];
    if (choice["index"].integer().value_or(0) == 0) {
      add_ids(crop_.output_ids, ids);
      if (crop_.prompt_ids.empty())
        add_ids(crop_.prompt_ids, (choice["prompt_token_ids"].is_set() ? choice : body)["prompt_token_ids"]);
      if (!streamed_) read_logprobs(choice["logprobs"]["content"]);
    }
    if (was_added("logprobs")) splice.remove(choice, choice["logprobs"]);
    if (!was_added("return_token_ids")) continue;
    // Unasked, SGLang leaves its members out, and vLLM sets its own to null.
    if (choice["prompt_token_ids"].exists()) {
      splice.remove(choice, ids);
      splice.remove(choice, choice["prompt_token_ids"]);
    } else {
      set_to_null(ids, splice);
    }
    const Value delta = choice["delta"];
    is_ours_alone = ids.is_filled() && delta.exists() && !choice["finish_reason"].is_set() &&
                    !choice["logprobs"].is_set() &&
                    std::ranges::none_of(delta.members(), [](json::Member member) { return member.value.is_filled(); });
  }
  if (was_added("return_token_ids")) set_to_null(body["prompt_token_ids"], splice);
  if (body["sglext"].exists()) is_ours_alone = reap_extension(body, splice) && !choices.is_filled();
  // llama.cpp has these if it was started with --verbose.
  const Value verbose = body["__verbose"];
  if (verbose["content"].is_filled() && !streamed_) crop_.captured.raw = verbose["content"].string();
  if (verbose["prompt"].is_string()) crop_.captured.prompt = verbose["prompt"].string();
  return !is_ours_alone || body["usage"].is_set();
}

bool Harvest::reap_extension(Value body, json::Splice& splice) {
  const Value extension = body["sglext"];
  add_ids(crop_.output_ids, extension["output_ids"].at(0));
  add_ids(crop_.prompt_ids, extension["input_ids"]);
  const auto is_ours = [this](json::Member member) {
    return was_added("return_" + member.key.string() + "_in_sglext");
  };
  if (std::ranges::all_of(extension.members(), is_ours) && extension.is_filled()) {
    splice.remove(body, extension);
    return true;
  }
  for (const json::Member member : extension.members()) {
    if (is_ours(member)) splice.remove(extension, member.value);
  }
  return false;
}

}  // namespace tooltrace::capture
