#include "simulator/side_routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "protocol/answer_reader.hpp"
#include "protocol/spelling.hpp"
#include "servers/profile.hpp"
#include "simulator/generation.hpp"
#include "simulator/tokens.hpp"
#include "support/error.hpp"

namespace tooltrace::simulator {
namespace {

using json::Array;
using json::Object;
using json::Raw;
using json::Value;

const dsml::Dialect& dialect() { return dsml::dialect_named(dsml::kDefaultDialect); }

/// The tools, the user's words and the number of results, which is all that the simulated model reads.
Request request_in(std::string_view prompt) {
  Request request;
  Array tools;
  json::Document line;
  const std::size_t first_turn = prompt.find(dsml::kUser);
  for (const std::string_view text : split(prompt.substr(0, first_turn), '\n')) {
    if (line.parse(text)["parameters"].exists()) tools.add(Raw{text});
  }
  request.tools = std::make_shared<const Toolset>(tools.take());
  auto said = std::make_shared<Message>(Message{.role = Role::user});
  auto results = std::make_shared<Message>(Message{.role = Role::tool});
  for (std::size_t at = first_turn; at != std::string_view::npos; at = prompt.find(dsml::kUser, at + 1)) {
    std::string_view turn = prompt.substr(at + dsml::kUser.size());
    turn = turn.substr(0, turn.find(dsml::kAssistant));
    if (!turn.starts_with("<tool_result>")) said->text = turn;
    for (std::size_t end = 0; (end = turn.find("</tool_result>", end + 1)) != std::string_view::npos;)
      results->results.emplace_back();
  }
  request.history = {{said}, {results}};
  return request;
}

}  // namespace

void Slot::keep(const Sample& sample) {
  const std::scoped_lock lock(mutex_);
  prompt_ = sample.prompt;
  completion_ = without_end(sample.completion);
}

std::string Slot::json() const {
  const std::scoped_lock lock(mutex_);
  return Array()
      .add(Object().add("id", 0).add("is_processing", false).add("prompt", prompt_).add("generated", completion_))
      .take();
}

std::optional<net::Response> SideRoutes::answer(std::string_view path, Value body) {
  const bool is_engine = servers::is_engine(name_of(persona_));
  if ((is_engine && path == "/v1/completions") || (persona_ == Persona::llama && path == "/completion"))
    return complete(path, body);
  std::optional<std::string> text = identity(path);
  if (!text && is_engine) text = tokens(path, body);
  if (!text) text = parse(path, body);
  return text ? std::optional(net::Response{.body = std::move(*text)}) : std::nullopt;
}

std::optional<std::string> SideRoutes::identity(std::string_view path) const {
  const servers::Profile& profile = *servers::find_profile(name_of(persona_));
  if (path == "/v1/models" || (persona_ == Persona::deepseek && path == "/models")) {
    Object model;
    model.add("id", kSimulatedModel).add("object", "model").add_filled("owned_by", profile.owner);
    if (persona_ == Persona::openrouter) model.add("canonical_slug", kSimulatedModel);
    return Object().add("object", "list").add("data", Array().add(model)).take();
  }
  if (persona_ == Persona::llama && path == "/slots") return slot_.json();
  const bool is_old_route = persona_ == Persona::sglang && path == "/get_server_info";
  if (path != profile.version_route && !is_old_route) return std::nullopt;
  Object information;
  information.add(profile.version_key, version_of(persona_));
  if (persona_ == Persona::sglang)
    information.add("tool_call_parser", "deepseekv4").add("reasoning_parser", "deepseek-v4");
  if (persona_ == Persona::llama)
    information.add("bos_token", dsml::kBos)
        .add("eos_token", dsml::kEos)
        .add("chat_template", dialect().tools_template)
        .add("default_generation_settings", Raw{R"({"params":{"temperature":0.8}})"});
  return information.take();
}

std::string SideRoutes::prompt_for(Value chat_request) {
  const Request request =
      as_read_by(persona_, reader_.read(Protocol::chat, std::string(chat_request.raw())), chat_request);
  serving::Rendering rendering = render_prompt({persona_, request, chat_request, options_.plan.faults});
  if (rendering.refusal) throw Error(*rendering.refusal);
  return std::move(rendering.prompt);
}

std::optional<std::string> SideRoutes::tokens(std::string_view path, Value body) {
  const bool is_llama = persona_ == Persona::llama;
  if (path == "/detokenize") {
    const bool is_sglang = persona_ == Persona::sglang;
    const std::string_view key = is_sglang ? "text" : "prompt";
    return Object()
        .add(is_llama ? "content" : key,
             detokenize(body["tokens"], is_sglang && !body["skip_special_tokens"].is_false()))
        .take();
  }
  if (path == "/tokenize") {
    const std::string text =
        body["messages"].exists() ? prompt_for(body) : body[is_llama ? "content" : "prompt"].string();
    return Object()
        .add("count", count_tokens(text))
        .add("max_model_len", kContextTokens)
        .add("tokens", Raw{tokenize(text)})
        .take();
  }
  if (is_llama && path == "/apply-template")
    return Object().add("prompt", prompt_for(body).substr(dsml::kBos.size())).take();
  if (persona_ == Persona::vllm && path == "/v1/chat/completions/render")
    return Object().add("token_ids", Raw{tokenize(prompt_for(body))}).take();
  return std::nullopt;
}

std::string SideRoutes::parsed(const std::string& chat_request, std::string completion, bool thinking) {
  const json::Document body(chat_request);
  Request request = reader_.read(Protocol::chat, chat_request);
  request.stream = false;
  const Sample sample{.completion = std::move(completion),
                      .parsing = {.dialect = &dialect(),
                                  .thinking = thinking,
                                  .tools = request.may_call() ? request.tools : nullptr,
                                  .holds_blocks = true}};
  return write_answer({persona_, request, body.root(), options_.plan.faults}, sample);
}

std::optional<std::string> SideRoutes::parse(std::string_view path, Value body) {
  if (persona_ == Persona::vllm && path == "/v1/chat/completions/derender") {
    const Value request = body["chat_request"];
    return parsed(std::string(request.raw()),
                  detokenize(body["generate_response"]["choices"].at(0)["token_ids"], false),
                  as_read_by(persona_, {}, request).thinking.value_or(true));
  }
  if (persona_ != Persona::sglang) return std::nullopt;
  const std::string text = body["text"].string();
  if (path == "/separate_reasoning") {
    const std::size_t end =
        std::min({text.find(dsml::kThinkEnd), text.find(fmt::format("<{}", dsml::kDsml)), text.size()});
    const std::size_t mark =
        std::string_view(text).substr(end).starts_with(dsml::kThinkEnd) ? dsml::kThinkEnd.size() : 0;
    const std::size_t begin = text.starts_with(dsml::kThink) ? dsml::kThink.size() : 0;
    return Object().add("reasoning_text", text.substr(begin, end - begin)).add("text", text.substr(end + mark)).take();
  }
  if (path != "/parse_function_call") return std::nullopt;
  const std::string request = Object().add("tools", Raw{body["tools"].is_array() ? body["tools"].raw() : "[]"}).take();
  const Message message = protocol::read_whole(Protocol::chat, parsed(request, text, false)).message;
  Array calls;
  for (std::size_t index = 0; index < message.calls.size(); ++index)
    calls.add(Object()
                  .add("tool_index", index)
                  .add("name", message.calls[index].name)
                  .add("parameters", message.calls[index].arguments));
  return Object().add("normal_text", message.text).add("calls", calls).take();
}

net::Response SideRoutes::complete(std::string_view path, Value body) const {
  const std::string prompt = body["prompt"].is_array() ? detokenize(body["prompt"], false) : body["prompt"].string();
  std::string text = options_.model.complete(request_in(prompt), prompt, dialect());
  if (!prompt.ends_with(dsml::kThink)) {
    // The prompt may have gone on into the answer.
    text.erase(0, std::min(text.find(dsml::kThinkEnd), text.size() - dsml::kThinkEnd.size()) + dsml::kThinkEnd.size());
    const std::size_t think_end = prompt.rfind(dsml::kThinkEnd);
    const std::string begun = think_end == std::string::npos ? "" : prompt.substr(think_end + dsml::kThinkEnd.size());
    if (text.starts_with(begun)) text.erase(0, begun.size());
  }
  const std::int64_t limit = std::max<std::int64_t>(0, body["max_tokens"].integer().value_or(count_tokens(text)));
  const bool is_cut = count_tokens(text) > limit;
  if (is_cut) text.resize(static_cast<std::size_t>(limit) * kTokenBytes);
  if (path == "/completion") return {.body = Object().add("content", text).add("stop", true).take()};
  const Object choice = Object().add("index", 0).add("text", text).add("finish_reason", is_cut ? "length" : "stop");
  const Object usage = Object().add("prompt_tokens", count_tokens(prompt)).add("completion_tokens", count_tokens(text));
  std::string answer = Object()
                           .add("id", make_answer_id(persona_))
                           .add("object", "text_completion")
                           .add("choices", Array().add(choice))
                           .add("usage", usage)
                           .take();
  if (!body["stream"].is_true()) return {.body = std::move(answer)};
  return {.headers = {{"content-type", "text/event-stream"}},
          .body = protocol::sse_event("", answer) + protocol::sse_event("", "[DONE]")};
}

}  // namespace tooltrace::simulator
