#include "simulator/engine_forms.hpp"

#include "simulator/form.hpp"

namespace tooltrace::simulator {
namespace {

constexpr std::string_view kVllmForms = R"({
"chat": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,
    "message":{"role":"","content":null,"refusal":null,"audio":null,"function_call":null,"?tool_calls":[],"reasoning":null},
    "logprobs":null,"finish_reason":null,"stop_reason":null,"token_ids":null,"routed_experts":null,"weight_versions":null}],
  "service_tier":null,"system_fingerprint":"",
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"completion_tokens_details":{"reasoning_tokens":0}},
  "prompt_logprobs":null,"prompt_token_ids":null,"prompt_text":null,"kv_transfer_params":null,"ec_transfer_params":null,
  "metrics":null},
"chat first": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{"role":"","content":""},"logprobs":null,"finish_reason":null}],
  "prompt_token_ids":null,"prompt_text":null},
"chat text": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null},
"chat call": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null},
"chat last": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{},"logprobs":null,"finish_reason":null,"stop_reason":null,"token_ids":null,
    "weight_versions":null}],
  "?system_fingerprint":"","kv_transfer_params":null},
"chat usage": {"id":"","object":"","created":0,"model":"","choices":[],
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"completion_tokens_details":{"reasoning_tokens":0}},
  "system_fingerprint":""},

"completion": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"text":"","logprobs":null,"finish_reason":null,"stop_reason":null,"token_ids":null,
    "prompt_logprobs":null,"prompt_token_ids":null,"routed_experts":null,"weight_versions":null}],
  "service_tier":null,"system_fingerprint":"",
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"completion_tokens_details":null},
  "kv_transfer_params":null,"ec_transfer_params":null,"metrics":null},
"completion text": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"text":"","logprobs":null,"finish_reason":null,"stop_reason":null,"prompt_token_ids":null,
    "token_ids":null,"weight_versions":null}],
  "?system_fingerprint":"","kv_transfer_params":null},
"completion usage": {"id":"","object":"","created":0,"model":"","choices":[],"usage":{},"system_fingerprint":""},

"messages": {"id":"","type":"","role":"","content":[],"model":"","stop_reason":null,"?stop_sequence":null,
  "usage":{"input_tokens":0,"output_tokens":0}},
"message_start": {"type":"","message":{"id":"","type":"","role":"","content":[],"model":"","stop_reason":null,
  "stop_sequence":null,"usage":{"input_tokens":0,"output_tokens":0}}},
"message_delta": {"type":"","delta":{},"usage":{"input_tokens":0,"output_tokens":0}},

"items": [
  {"id":"","summary":[],"type":"reasoning","content":null,"encrypted_content":null,"status":null},
  {"id":"","content":[{"annotations":[],"text":"","type":"output_text","logprobs":null}],"role":"","status":"",
    "type":"message","phase":null},
  {"arguments":"","call_id":"","name":"","type":"function_call","id":"","async":null,"caller":null,"namespace":null,
    "status":""}],
"responses": {"id":"","created_at":0,"incomplete_details":null,"instructions":null,"metadata":null,"model":"",
  "object":"","output":[],"parallel_tool_calls":true,"temperature":1.0,"tool_choice":"auto",
  "tools":[{"name":"","parameters":null,"strict":null,"type":"function","allowed_callers":null,"async":null,
    "defer_loading":null,"description":null,"output_schema":null}],
  "top_p":1.0,"background":false,"max_output_tokens":0,"max_tool_calls":null,"previous_response_id":null,"prompt":null,
  "prompt_cache_options":null,"prompt_cache_key":null,"prompt_cache_retention":null,
  "reasoning":{"context":null,"effort":null,"experimental":null,"generate_summary":null,"mode":null,"summary":null},
  "safety_identifier":null,"service_tier":"auto","status":"","text":null,"top_logprobs":null,"truncation":"disabled",
  "usage":{"input_tokens":0,
    "input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0,"input_tokens_per_turn":[],"cached_tokens_per_turn":[]},
    "output_tokens":0,
    "output_tokens_details":{"reasoning_tokens":0,"tool_output_tokens":0,"output_tokens_per_turn":[],
      "tool_output_tokens_per_turn":[]},
    "total_tokens":0},
  "user":null,"presence_penalty":0.0,"frequency_penalty":0.0,"kv_transfer_params":null,"ec_transfer_params":null,
  "input_messages":null,"output_messages":null},

"/v1/models": {"object":"","data":[{"id":"","object":"","created":0,"owned_by":"","root":"/models/simulated",
  "parent":null,"max_model_len":0,"permission":[]}]},
"/tokenize": {"count":0,"max_model_len":0,"tokens":[],"token_strs":null}
})";

constexpr std::string_view kSglangForms = R"({
"chat": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"message":{"role":"","content":"","reasoning_content":null,"?tool_calls":[]},"logprobs":null,
    "finish_reason":null,"matched_stop":null,"?prompt_token_ids":[],"?response_token_ids":[]}],
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"prompt_tokens_details":null,"reasoning_tokens":0,
    "completion_tokens_details":null},
  "metadata":{"weight_version":"default"},"?sglext":{}},
"chat first": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{"reasoning_content":null,"role":"","content":""},"logprobs":null,"finish_reason":null,
    "matched_stop":null}]},
"chat text": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{"reasoning_content":null,"?content":""},"logprobs":null,"finish_reason":null,
    "matched_stop":null}]},
"chat call": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{"role":null,"content":null,"reasoning_content":null,
      "tool_calls":[{"id":null,"index":0,"?type":"","function":{"name":null,"arguments":""}}]},
    "logprobs":null,"finish_reason":null,"matched_stop":null}],
  "usage":null},
"chat last": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"delta":{"reasoning_content":null},"logprobs":null,"finish_reason":null,"matched_stop":null}]},
"chat usage": {"id":"","object":"","created":0,"model":"","choices":[],
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"prompt_tokens_details":null,"reasoning_tokens":0,
    "completion_tokens_details":null}},

"completion": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"text":"","logprobs":null,"finish_reason":null,"matched_stop":null,"?token_ids":[],
    "?prompt_token_ids":[]}],
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"prompt_tokens_details":null,"reasoning_tokens":0,
    "completion_tokens_details":null},
  "metadata":{"weight_version":"default"}},
"completion text": {"id":"","object":"","created":0,"model":"",
  "choices":[{"index":0,"text":"","logprobs":null,"finish_reason":null,"matched_stop":null,"?token_ids":[],
    "?prompt_token_ids":[]}],
  "usage":null},
"completion usage": {"id":"","object":"","created":0,"model":"","choices":[],
  "usage":{"prompt_tokens":0,"total_tokens":0,"completion_tokens":0,"reasoning_tokens":0}},

"messages": {"id":"","type":"","role":"","content":[{"type":"thinking","thinking":""}],"model":"","stop_reason":null,
  "usage":{"input_tokens":0,"output_tokens":0}},
"message_start": {"type":"","message":{"id":"","type":"","role":"","content":[],"model":"",
  "usage":{"input_tokens":0,"output_tokens":0}}},
"message_delta": {"type":"","delta":{"stop_reason":null},"usage":{"output_tokens":0}},

"items": [
  {"id":"","summary":[],"type":"reasoning","content":[],"encrypted_content":null,"status":null},
  {"id":"","content":[{"annotations":[],"text":"","type":"output_text","logprobs":null}],"role":"","status":"",
    "type":"message","phase":null}],
"responses": {"id":"","object":"","created_at":0,"model":"","output":[],"status":"",
  "usage":{"input_tokens":0,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens":0,
    "output_tokens_details":{"reasoning_tokens":0},"total_tokens":0},
  "parallel_tool_calls":true,"tool_choice":"auto",
  "tools":[{"type":"function","name":"","description":null,"parameters":null,"strict":false,"tools":null,
    "defer_loading":null,"format":null}],
  "error":null,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"previous_response_id":null,
  "reasoning":{"effort":null,"summary":null},"store":true,"temperature":null,"text":null,"top_p":null,
  "truncation":"disabled","user":null,"metadata":{}},

"/v1/models": {"object":"","data":[{"id":"","object":"","created":0,"owned_by":"","root":"simulated","parent":null,
  "max_model_len":0}]}
})";

}  // namespace

std::string in_engine_form(Persona persona, std::string_view name, std::string_view json) {
  static const json::Document kVllm(kVllmForms);
  static const json::Document kSglang(kSglangForms);
  if (!is_vllm_or_sglang(persona)) return std::string(json);
  const json::Document input(json);
  const json::Value form = (persona == Persona::vllm ? kVllm : kSglang)[name];
  return form.exists() && input.root().exists() ? fill_form(form, input.root()) : std::string(json);
}

}  // namespace tooltrace::simulator
