#include "agents/refusal_text.hpp"

#include <re2/re2.h>

#include <array>
#include <string>

#include "support/pattern.hpp"

namespace tooltrace::agents {
namespace {

constexpr std::size_t kOpeningBytes = 400;

struct Wording {
  Refusal refusal;
  std::string_view pattern;
};

constexpr auto kWordings = std::to_array<Wording>({
    {Refusal::unknown_tool, R"(No such tool available)"},                             // Claude Code
    {Refusal::unknown_tool, R"(unsupported (?:custom tool )?call: )"},                // Codex
    {Refusal::unknown_tool, R"([^\n]{0,60}Model tried to call unavailable tool)"},    // OpenCode, ai
    {Refusal::unknown_tool, R"(Tool ["']?[^\s"']*["']? not found)"},                  // Qwen Code, pi, toolRunner
    {Refusal::unknown_tool, R"([Uu]nknown tool\b)"},                                  // dsh
    {Refusal::unknown_tool, R"(AI_NoSuchToolError|Invalid tool_call: ")"},            // ai, runTools
    {Refusal::bad_arguments, R"(InputValidationError:)"},                             // Claude Code
    {Refusal::bad_arguments, R"(failed to parse function arguments:)"},               // Codex
    {Refusal::bad_arguments, R"(The \S+ tool was called with invalid arguments)"},    // OpenCode
    {Refusal::bad_arguments, R"(The arguments provided to the tool are invalid)"},    // OpenCode
    {Refusal::bad_arguments, R"(params(?:/\S+)? must (?:have|be|NOT|match) )"},       // Qwen Code
    {Refusal::bad_arguments, R"(Validation failed for tool ")"},                      // pi
    {Refusal::bad_arguments, R"(invalid arguments: |AI_InvalidToolInputError)"},      // dsh, ai
    {Refusal::permission, R"(Claude requested permissions to )"},                     // Claude Code
    {Refusal::permission, R"(Permission to use \S+ [^\n]*has been denied)"},          // Claude Code
    {Refusal::permission, R"(The user doesn't want to proceed with this tool use)"},  // Claude Code
    {Refusal::permission, R"(\w+ failed[^\n]*Rejected\()"},                           // Codex
    {Refusal::permission, R"(The user has specified a rule which prevents you)"},     // OpenCode
    {Refusal::permission, R"(The user rejected permission to use)"},                  // OpenCode
    {Refusal::permission, R"(Qwen Code requires permission to use ")"},               // Qwen Code
    {Refusal::permission, R"(\[sandbox: [^\]\n]*denied)"},                            // dsh
});

std::string pattern_for(std::optional<Refusal> refusal) {
  std::string pattern = R"(^\s*(?:<tool_use_error>)?(?:Error: )?(?:)";
  for (const Wording& wording : kWordings) {
    if (!refusal || wording.refusal == refusal) pattern.append(wording.pattern).append("|");
  }
  pattern.back() = ')';
  return pattern;
}

bool opens_with(std::string_view result, const RE2& pattern) {
  result = result.substr(0, kOpeningBytes);
  return is_found(pattern, result);
}

}  // namespace

std::optional<Refusal> refusal_in(std::string_view result) {
  static const RE2 kAny(pattern_for(std::nullopt));
  if (!opens_with(result, kAny)) return std::nullopt;
  static const RE2 kUnknownTool(pattern_for(Refusal::unknown_tool));
  static const RE2 kPermission(pattern_for(Refusal::permission));
  if (opens_with(result, kUnknownTool)) return Refusal::unknown_tool;
  return opens_with(result, kPermission) ? Refusal::permission : Refusal::bad_arguments;
}

bool reads_like_error(std::string_view result) {
  static const RE2 kError(R"((?i)^\s*[^\n]{0,120}(error|exception|unknown|unsupported|unavailable|invalid|no such|)"
                          R"(is required|missing (a )?(required|argument|parameter|field)|错误|未知|)"
                          R"(not (a valid|found|available|registered|defined|exist|recogni[sz]ed|allowed|supported)))");
  return refusal_in(result) || opens_with(result, kError);
}

}  // namespace tooltrace::agents
