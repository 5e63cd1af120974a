#include "diagnosis/known_faults.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "servers/version.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

constexpr std::string_view kReported = "reported";
constexpr std::string_view kMerged = "fix merged";

// The more particular stand first. A range that ends at vLLM 0.20.2 or 0.36.0, or at SGLang 0.5.23, ends at a release
// that tests/e2e/servers/known_faults.test.mjs shows to be free of the fault: the change may be in an earlier one.
// vLLM's other release numbers are inferred from the dates of its merges.
constexpr auto kKnown = std::to_array<KnownFault>({
    {Code::tool_choice_refused, "", "", "", "Thinking mode does not|deepseek-reasoner does not",
     "Hosted DeepSeek refuses a forced call while thinking", "deepseek-ai/DeepSeek-V3/issues/1376", "intended", ""},
    {Code::tool_schema_refused, "", "", "", "got 'type: null'", "A schema without a root type fails every request",
     "Kilo-Org/kilocode/issues/12237", kReported, ""},
    {Code::tool_schema_refused, "", "", "", "null is not of type",
     "A schema with null for its required keys fails every request", "NousResearch/hermes-agent/issues/95524",
     kReported, ""},
    {Code::tool_name_refused, "", "", "", "does not match pattern",
     "MCP allows dots in a name, and hosted DeepSeek does not", "zed-industries/zed/issues/57531", kReported, ""},
    {Code::body_malformed, "", "", "", "Failed to deserialize",
     "Hosted DeepSeek refuses a role or a content type that it does not know", "earendil-works/pi/issues/1048",
     kReported, ""},
    {Code::tools_not_enabled, "", "", "", "enable-auto-tool-choice",
     "vLLM lists its model, but was started without tool calling", "apconw/Aix-DB/issues/212", "set-up", ""},
    {Code::tools_not_sent, "", "", "", "DSML", "An agent empties its tools to force an answer, and gets DSML as text",
     "xorbitsai/xagent/pull/790", kReported, ""},
    {Code::context_limit, "", "", "", "maximum context length",
     "Reasoning counts towards the context, though the client does not see it", "evalstate/fast-agent/issues/621",
     kReported, ""},

    {Code::no_answer, "", "", "", "scale_fmt", "vLLM 0.20 does not load a quantisation whose metadata lacks scale_fmt",
     "vllm-project/vllm/issues/41604", "closed as stale, with its change open", "vllm-project/vllm/pull/41791"},
    {Code::no_answer, "", "", "", "(?i)invalid.*deepseek.v4", "The image is older than the V4 parser",
     "vllm-project/vllm-ascend/issues/8875", "open", ""},
    {Code::stream_cut, "deepseek", "", "", "", "Long turns of the hosted API stop without a finish reason",
     "deepseek-ai/DeepSeek-V3/issues/1608", kReported, ""},
    {Code::server_error, "", "", "", "Invalid diff",
     "llama.cpp b10055 fails where one parameter's name starts another's", "ggml-org/llama.cpp/issues/25796", kReported,
     ""},
    {Code::prompt_lacks_header, "sglang", "", "0.5.23", "", "No assistant header follows a last system message",
     "sgl-project/sglang/issues/35433", "open", ""},
    {Code::prompt_lacks_header, "vllm", "", "0.36.0", "", "No assistant header follows a last system message",
     "vllm-project/vllm/pull/51262", kMerged, "vllm-project/vllm/pull/51262"},
    {Code::prompt_loses_turn, "sglang", "", "0.5.23", R"("arguments")",
     "Preview images render earlier calls as one parameter, arguments", "sgl-project/sglang/issues/38450", kReported,
     ""},
    {Code::prompt_loses_turn, "dynamo", "", "", R"("arguments")",
     "Earlier calls are rendered as one parameter, arguments", "ai-dynamo/dynamo/pull/10577", kMerged,
     "ai-dynamo/dynamo/pull/10577"},

    {Code::output_cut, "vllm", "", "0.36.0", "finish reason: tool_calls",
     "A cut call is reported with the finish reason tool_calls",
     "MiaAI-Lab/DeepSeek-v4-Flash-DSpark-2x-DGX-Spark/issues/55", kReported, ""},
    {Code::markup_broken, "vllm", "", "", "",
     "0.24.0 gave unbalanced tags under concurrent requests, and none in sequence", "vllm-project/vllm/issues/48089",
     kReported, ""},
    {Code::markup_broken, "vllm", "", "", "", "No grammar is applied under auto unless a tool is strict",
     "vllm-project/vllm/issues/40801", kReported, ""},
    {Code::call_as_text, "deepseek", "", "", "", "V4-Pro sometimes writes the name and the arguments as content",
     "deepseek-ai/DeepSeek-V3/issues/1244", kReported, ""},
    {Code::tool_undeclared, "", "", "", "called \"apply_patch\"",
     "The model calls apply_patch, which it knows from elsewhere", "lidge-jun/opencodex/issues/1544", kReported, ""},
    {Code::arguments_invalid, "sglang", "", "", "wrapped", "Arguments come with an extra level",
     "sgl-project/sglang/issues/38924", kReported, ""},
    {Code::no_call, "vllm", "", "", "", "0.26.1rc1 announced a call and stopped, under auto and the highest efforts",
     "vllm-project/vllm/issues/53831", kReported, ""},
    {Code::empty_turn, "vllm", "", "", "", "0.26.1rc1 stopped without a call, under auto and the highest efforts",
     "vllm-project/vllm/issues/53831", kReported, ""},
    {Code::call_repeated, "", "", "", "", "The model repeats one call for ever, on several serving stacks",
     "QwenLM/qwen-code/issues/4695", kReported, ""},

    {Code::wrapper_damaged, "vllm", "", "0.36.0", "misspelt", "0.27.1 left a block as text whose wrapper was toolcalls",
     "vllm-project/vllm/issues/51914", kMerged, "vllm-project/vllm/pull/56141"},
    {Code::wrapper_damaged, "vllm", "", "0.36.0", "opening wrapper is missing",
     "In long contexts the opening wrapper is missing, and the call stays text", "vllm-project/vllm/issues/48931",
     kMerged, "vllm-project/vllm/pull/55954"},
    {Code::wrapper_damaged, "sglang", "", "0.5.23", "",
     "A bare invoke, an unclosed block or V3.2's wrapper is not parsed", "sgl-project/sglang/issues/40236", kReported,
     ""},
    {Code::invoke_not_parsed, "", "", "", "｜｜DSML",
     "Markup with doubled bars comes back as text, from the hosted API too", "openclaw/openclaw/issues/128858",
     kReported, ""},
    {Code::invoke_not_parsed, "vllm", "", "0.20.2", "as text",
     "A start marker that is split across chunks leaks into the stream", "vllm-project/vllm/issues/40801", kMerged,
     "vllm-project/vllm/pull/40806"},
    {Code::invoke_not_parsed, "sglang", "", "0.5.23", "no such call",
     "V3.2's streaming parser skipped invokes without parameters", "sgl-project/sglang/pull/14573", kMerged,
     "sgl-project/sglang/pull/14573"},
    {Code::invoke_in_reasoning, "vllm", "", "0.36.0", "", "A block before the end of thinking stays in the reasoning",
     "vllm-project/vllm/pull/45603", kMerged, "vllm-project/vllm/pull/45877"},
    {Code::invoke_in_reasoning, "llama.cpp", "", "", "", "A block before the end of thinking stays in the reasoning",
     "ggml-org/llama.cpp/pull/25891", kReported, ""},
    {Code::invoke_in_reasoning, "", "", "", "", "The model skips the end of thinking, on the hosted API too",
     "antirez/ds4/issues/318", kReported, ""},
    {Code::arguments_altered, "vllm", "", "", "returned: .*</｜DSML", "A closing tag is streamed into a value",
     "vllm-project/vllm/issues/53227", kReported, ""},
    {Code::arguments_altered, "vllm", "", "0.21", R"(returned: .*"(\d|true|false|\[))",
     "string=\"false\" is ignored, so numbers arrive as strings", "vllm-project/vllm/issues/41240", kMerged,
     "vllm-project/vllm/pull/41801"},
    {Code::arguments_altered, "", "", "", "custom tool",
     "A custom tool's call comes as a function call, which stops Codex", "antirez/ds4/issues/745", kReported, ""},
    {Code::markup_partial, "", "", "", "</｜DSML",
     "Only closing tags arrive, and the model imitates them once they are replayed", "can1357/oh-my-pi/issues/10556",
     kReported, ""},
    {Code::markup_under_none, "sglang", "", "0.5.23", "", "Tools are rendered under tool_choice none, and markup leaks",
     "sgl-project/sglang/issues/35736", kReported, ""},
    {Code::stream_stalled, "vllm", "", "", "", "The parser holds back a long string value, and the stream is silent",
     "vllm-project/vllm/issues/52846", kReported, ""},

    {Code::call_altered, "", "", "", R"(name: \(empty\))",
     "Empty fields in later deltas wipe the name, in deepseek-harness 0.1.0-rc.6 and rc.7",
     "anywhere-labs/dsh-desktop/issues/197", kReported, "anywhere-labs/dsh-desktop/pull/252"},

    {Code::reasoning_missing, "", "", "", "",
     "The client does not send the reasoning back, and the next request gets a 400", "anomalyco/opencode/issues/24190",
     kReported, ""},
    {Code::prompt_lacks_reasoning, "vllm", "0.16.0", "0.22", "reasoning_content",
     "Incoming reasoning_content is dropped in silence", "vllm-project/vllm/issues/38488", kMerged,
     "vllm-project/vllm/pull/42664"},
    {Code::reasoning_unread, "vllm", "0.16.0", "0.22", "", "Incoming reasoning_content is dropped in silence",
     "vllm-project/vllm/issues/38488", kMerged, "vllm-project/vllm/pull/42664"},
    {Code::reasoning_dropped, "", "", "", "replaced by other text",
     "One placeholder on every turn made 40 to 47% of the answers empty", "Lingtai-AI/lingtai-kernel/issues/9",
     kReported, ""},
    {Code::result_misplaced, "", "", "", "", "A hook's message stands between a call and its result",
     "gptme/gptme/issues/3421", kReported, ""},
    {Code::result_without_call, "", "", "", "", "A result outlives its call, as after compaction",
     "NousResearch/hermes-agent/pull/79221", kReported, ""},
});

bool has_sign(const KnownFault& fault, const Finding& finding) {
  if (fault.sign.empty()) return true;
  static const std::deque<RE2> kSigns = [] {
    std::deque<RE2> signs;
    for (const KnownFault& each : kKnown) signs.emplace_back(std::string(each.sign));
    return signs;
  }();
  std::string text = finding.summary;
  for (const Evidence& line : finding.evidence) text += fmt::format("\n{}: {}", line.label, line.text);
  return RE2::PartialMatch(text, kSigns[static_cast<std::size_t>(&fault - kKnown.data())]);
}

bool is_outside(const KnownFault& fault, std::string_view version_text) {
  const std::optional<servers::Version> version = servers::parse_version(version_text);
  return version && (version < servers::parse_version(fault.since) ||
                     (!fault.until.empty() && version >= servers::parse_version(fault.until)));
}

}  // namespace

std::string KnownFault::scope() const {
  std::string text(server.empty() ? "any" : server);
  if (!since.empty()) text += fmt::format(" from {}", since);
  return until.empty() ? text : text + fmt::format(" before {}", until);
}

std::span<const KnownFault> known_faults() { return kKnown; }

std::string report_url(std::string_view path) { return path.empty() ? "" : fmt::format("https://github.com/{}", path); }

std::vector<KnownMatch> match_known_faults(const Finding& finding, const trace::Environment& environment) {
  std::vector<KnownMatch> matches;
  for (const KnownFault& fault : kKnown) {
    if (fault.code != finding.code || (!fault.server.empty() && fault.server != lower(environment.server)) ||
        !has_sign(fault, finding))
      continue;
    const bool outside = is_outside(fault, environment.server_version);
    std::string text = fmt::format("This {} {} ({}): {}.", outside ? "resembles" : "matches", report_url(fault.report),
                                   fault.state, fault.title);
    if (!fault.fix.empty() && fault.fix != fault.report)
      text += fmt::format(" The change is {}.", report_url(fault.fix));
    if (outside)
      text += fmt::format(" It is known of {}, not of {}, but a version is no proof.", fault.scope(),
                          abridge(environment.server_version, 40));
    matches.push_back({&fault, !outside, std::move(text)});
  }
  std::ranges::stable_partition(matches, &KnownMatch::fits_version);
  return matches;
}

}  // namespace tooltrace::diagnosis
