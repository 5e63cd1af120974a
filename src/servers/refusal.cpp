#include "servers/refusal.hpp"

#include <re2/re2.h>

#include <array>

#include "support/pattern.hpp"

namespace tooltrace::servers {
namespace {

struct KnownText {
  Refusal refusal;
  LazyRE2 pattern;
};

// The first that matches counts. Routers and resellers put their own words around these.
const std::array<KnownText, 16> kKnownTexts = {{
    {Refusal::server_fault,
     {R"(Failed to parse input at pos|Invalid diff:|(?i:out of memory|cuda error|engine ?(core|dead)))"}},
    {Refusal::tools_not_enabled,
     {R"((?i)--enable-auto-tool-choice|--tool-call-parser|requires --jinja|does not support (tools|function call))"
      R"(|no endpoints found that support tool)"}},
    {Refusal::reasoning_missing,
     {R"((?i)in the thinking mode must be passed back|missing .?reasoning|reasoning\w*.? (field )?is (missing|required))"
      R"(|must start with a thinking block|expected .thinking. or|without its required .reasoning. item)"}},
    {Refusal::result_missing,
     {R"((?i)must be followed by tool messages|without .tool_result. blocks|no tool output found)"
      R"(|did not have response messages)"}},
    {Refusal::result_without_call,
     {R"((?i)must be a response to a prec\w+ message|unexpected .*tool_use_id|no tool call found for)"
      R"(|missing field .tool_call_id)"}},
    {Refusal::tool_choice, {R"((?i)tool[_ ]choice|no function named)"}},
    {Refusal::context_limit,
     {R"((?i)context[ _](length|size|window\b)|(prompt|input|request) (is )?too (long|large)|maximum model length|max_model_len)"
      R"(|too many (input )?tokens|\b(prompt|input|tokens) .{0,30}exceed|exceeds? .{0,30}(max\w* length|token limit))"
      R"(|range of input length)"}},
    {Refusal::credentials,
     {R"((?i)api.?key .{0,20}(expired|invalid|not valid)|(invalid|incorrect) api.?key|credit balance|insufficient (balance|quota|credit))"}},
    {Refusal::id_repeated,
     {R"((?i)duplicate (value for )?.?(tool_)?call_id|duplicate tool output|tool_use. ids must be unique)"
      R"(|must have a single result)"}},
    {Refusal::replayed_arguments, {R"((?i)tool call (function\.)?arguments|function\.arguments)"}},
    {Refusal::replayed_turn_malformed,
     {R"((?i)invalid assistant message|messages\[\d+\]\.tool_calls|successive (user or )?assistant messages)"
      R"(|roles must alternate)"}},
    {Refusal::stored_answer_unknown, {R"((?i)previous[_ ](response|message))"}},
    {Refusal::tool_name, {R"((?i)tools\[\d+\]\.(function\.)?name|tool names (within a namespace )?must be unique)"}},
    {Refusal::tool_schema,
     {R"((?i)invalid schema for|parameters schema|input_schema|schema conversion failed|unsupported custom tool)"
      R"(|tools(\[|\.)\d+|strict tool|required propert(y '|ies must match)|object with no properties)"
      R"(|additionalProperties should not|tools cannot be deferred)"}},
    {Refusal::body_malformed,
     {R"((?i)failed to deserialize|failed to parse the request body|validation errors?\b|(messages|input)(\[|\.)\d+)"}},
    {Refusal::parameter,
     {R"((?i)max_(completion_|output_)?tokens|stream_options|response_format|logprobs|temperature|top_p|invalid n value)"
      R"(|reasoning_effort|(unknown|unsupported|unrecognized) (request )?(parameter|argument)|with prefix)"
      R"(|_penalty value|invalid seed|invalid 'stop|stop string array|json schema|text\.format|prefix set true)"
      R"(|input items array|input or instructions|supported api model names)"
      R"(|empty input messages|at least one message|model not exist|model .*(not found|does not exist))"}},
}};

}  // namespace

Refusal classify_refusal(int status, std::string_view message) {
  if (message.starts_with(kNativeRefusalPrefix)) return Refusal::by_gateway;
  if (status == 401 || status == 402 || status == 403 || status == 407) return Refusal::credentials;
  if (status == 429) return Refusal::rate_limit;
  if (status == 413) return Refusal::context_limit;
  for (const KnownText& known : kKnownTexts) {
    if (is_found(*known.pattern, message)) return known.refusal;
  }
  if (status == 404 || status == 405 || (status >= 300 && status < 400)) return Refusal::not_found;
  return status == 408 ? Refusal::server_fault : Refusal::unknown;
}

bool refuses_output_limit(std::string_view message) {
  static const LazyRE2 kOutputLimit = {R"(max_(completion_|new_)?tokens|output tokens|(for|in) the completion)"};
  return classify_refusal(400, message) == Refusal::context_limit && is_found(*kOutputLimit, message);
}

std::optional<std::size_t> message_index_in(std::string_view message) {
  static const LazyRE2 kPath = {R"((?:messages?|input)(?:\[|\.|',\s*| index )(\d{1,9}))"};
  std::size_t index = 0;
  return is_found(*kPath, message, &index) ? std::optional(index) : std::nullopt;
}

}  // namespace tooltrace::servers
