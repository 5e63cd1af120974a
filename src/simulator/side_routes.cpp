#include "simulator/side_routes.hpp"

#include <algorithm>

#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "protocol/answer_reader.hpp"
#include "servers/profile.hpp"
#include "simulator/engine_errors.hpp"
#include "simulator/engine_forms.hpp"
#include "simulator/generation.hpp"
#include "simulator/plain_completion.hpp"
#include "simulator/tokens.hpp"
#include "support/error.hpp"

namespace tooltrace::simulator {
namespace {

using json::Array;
using json::Object;
using json::Raw;
using json::Value;

const dsml::Dialect& dialect() { return dsml::dialect_named(dsml::kDefaultDialect); }

/// The member that a request to `path` needs and lacks, if there is one.
std::string_view missing_member(std::string_view path, Value body) {
  if (path == "/tokenize" && !body["messages"].exists() && !body["prompt"].exists()) return "prompt";
  return path == "/detokenize" && !body["tokens"].exists() ? "tokens" : "";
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
    return complete_prompt(persona_, options_.model, path, body);
  if (persona_ == Persona::sglang && (path == "/v1/tokenize" || path == "/v1/detokenize")) path.remove_prefix(3);
  if (is_vllm_or_sglang(persona_)) {
    if (path == "/health") return net::Response{};
    if (path == "/v1/messages/count_tokens") return net::Response{.body = count_message_tokens(body)};
    if (const std::string_view member = missing_member(path, body); !member.empty())
      return net::Response{
          .status = 400,
          .body = engine_error_body(persona_, Protocol::chat, validation_error(persona_, member, "Field required"))};
  }
  std::optional<std::string> text = identity(path);
  if (!text && is_engine) text = tokens(path, body);
  if (!text) text = parse(path, body);
  return text ? std::optional(net::Response{.body = in_engine_form(persona_, path, *text)}) : std::nullopt;
}

std::optional<std::string> SideRoutes::identity(std::string_view path) const {
  const servers::Profile& profile = *servers::find_profile(name_of(persona_));
  if (path == "/v1/models" || (persona_ == Persona::deepseek && path == "/models")) {
    Object model;
    model.add("id", kSimulatedModel).add("object", "model").add_filled("owned_by", profile.owner);
    if (is_vllm_or_sglang(persona_)) model.add("max_model_len", kContextTokens);
    if (persona_ == Persona::openrouter) model.add("canonical_slug", kSimulatedModel);
    return Object().add("object", "list").add("data", Array().add(model)).take();
  }
  if (persona_ == Persona::llama && path == "/slots") return slot_.json();
  const bool is_old_route = persona_ == Persona::sglang && path == "/get_server_info";
  const bool is_about_model = persona_ == Persona::sglang && path == "/model_info";
  if (path != profile.version_route && !is_old_route && !is_about_model) return std::nullopt;
  Object information;
  if (!is_about_model) information.add(profile.version_key, version_of(persona_));
  if (persona_ == Persona::sglang) {
    information.add("tool_call_parser", "deepseekv4").add("reasoning_parser", "deepseek-v4");
    if (!is_about_model) information.add("context_length", kContextTokens).add("admin_api_key", json::kNull);
  }
  if (persona_ == Persona::llama)
    information.add("bos_token", dsml::kBos)
        .add("eos_token", dsml::kEos)
        .add("chat_template", dialect().tools_template)
        .add("default_generation_settings", Raw{R"({"params":{"temperature":0.8}})"});
  return information.take();
}

std::string SideRoutes::count_message_tokens(Value body) {
  const auto count = count_tokens(prompt_for(body, Protocol::messages));
  Object answer = Object().add("input_tokens", count);
  if (persona_ == Persona::vllm) answer.add("context_management", Object().add("original_input_tokens", count));
  return answer.take();
}

std::string SideRoutes::prompt_for(Value body, Protocol protocol) {
  const Request request = as_read_by(persona_, reader_.read(protocol, std::string(body.raw())), body);
  serving::Rendering rendering = render_prompt({persona_, request, body, options_.plan.faults});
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
  if (persona_ == Persona::vllm && path == "/v1/messages/render")
    return Object().add("token_ids", Raw{tokenize(prompt_for(body, Protocol::messages))}).take();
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
    const std::size_t end = std::min(text.find(dsml::kThinkEnd), text.size());
    const std::size_t rest = std::min(text.find_first_not_of('\n', end + dsml::kThinkEnd.size()), text.size());
    const std::size_t begin = text.starts_with(dsml::kThink) ? dsml::kThink.size() : 0;
    return Object().add("reasoning_text", text.substr(begin, end - begin)).add("text", text.substr(rest)).take();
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

}  // namespace tooltrace::simulator
