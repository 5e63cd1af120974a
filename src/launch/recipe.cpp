#include "launch/recipe.hpp"

namespace tooltrace::launch {
namespace {

// `env` in the user's settings beats the environment, and --settings beats both.
constexpr std::string_view kClaudeSettings = R"json({
  "env": {"ANTHROPIC_BASE_URL": "{url}", "ANTHROPIC_AUTH_TOKEN": "{token}", "ANTHROPIC_API_KEY": "",
          "CLAUDE_CODE_USE_BEDROCK": "", "CLAUDE_CODE_USE_VERTEX": "", "CLAUDE_CODE_USE_FOUNDRY": ""},
  "hooks": {
    "PreToolUse": [{"hooks": [{"type": "command", "command": "cat > \"$(mktemp \"$TOOLTRACE_EVENTS/XXXXXX\")\""}]}],
    "PostToolUse": [{"hooks": [{"type": "command", "command": "cat > \"$(mktemp \"$TOOLTRACE_EVENTS/XXXXXX\")\""}]}],
    "PostToolUseFailure": [{"hooks": [{"type": "command", "command": "cat > \"$(mktemp \"$TOOLTRACE_EVENTS/XXXXXX\")\""}]}]}
})json";

Recipe claude_code() {
  constexpr std::string_view kOwn = "${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json";
  return {.name = "claude",
          .package = "@anthropic-ai/claude-code",
          .model = {.flags = {"--model"},
                    .variable = "ANTHROPIC_MODEL",
                    .settings = {{".claude/settings.local.json", "env.ANTHROPIC_MODEL"},
                                 {".claude/settings.local.json", "model"},
                                 {".claude/settings.json", "env.ANTHROPIC_MODEL"},
                                 {".claude/settings.json", "model"},
                                 {kOwn, "env.ANTHROPIC_MODEL"},
                                 {kOwn, "model"}}},
          .always = {.variables = {{"ANTHROPIC_BASE_URL", "{url}"},
                                   {"ANTHROPIC_AUTH_TOKEN", "{token}"},
                                   {"ANTHROPIC_API_KEY", ""},
                                   {"TOOLTRACE_EVENTS", "{folder}/events"}}},
          .naming_model = {.settings = R"({"env": {"ANTHROPIC_MODEL": "{model}",
              "ANTHROPIC_DEFAULT_HAIKU_MODEL": "{model}", "ANTHROPIC_DEFAULT_SONNET_MODEL": "{model}",
              "ANTHROPIC_DEFAULT_OPUS_MODEL": "{model}"}})"},
          .overlay = {.json = kClaudeSettings, .carrier = "--settings"},
          .event_output_words = {"stream-json"},
          .if_silent = "managed settings, which beat all others, name another base URL"};
}

// With a provider of its own, Codex tries no WebSocket and sends no ChatGPT login.
Recipe codex() {
  return {.name = "codex",
          .package = "@openai/codex",
          .model = {.flags = {"-m", "--model", "-p", "--profile"},
                    .settings = {{"${CODEX_HOME:-~/.codex}/config.toml", "model"}}},
          .always = {.arguments = {"-c", "model_provider=tooltrace", "-c",
                                   R"(model_providers.tooltrace={name="tooltrace",base_url="{url}/v1",)"
                                   R"(env_key="TOOLTRACE_TOKEN",wire_api="responses"})"}},
          .naming_model = {.arguments = {"-c", "model={model}"}},
          .arguments_go_last = true,
          .session_logs = "${CODEX_HOME:-~/.codex}/sessions",
          .if_silent = "--oss or a profile chose another provider"};
}

// The user's provider keeps its name, and with it its package and its options.
Recipe opencode() {
  return {.name = "opencode",
          .package = "opencode-ai",
          .model = {.flags = {"-m", "--model"},
                    .settings = {{"opencode.jsonc", "model"},
                                 {"opencode.json", "model"},
                                 {"${OPENCODE_CONFIG}", "model"},
                                 {"${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.jsonc", "model"},
                                 {"${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json", "model"}}},
          .provider = {.otherwise = "tooltrace"},
          .naming_model = {.settings = R"({"model": "{provider}/{model}", "small_model": "{provider}/{model}"})"},
          .overlay = {.json = R"({"provider": {"{provider}": {"options": {"baseURL": "{url}/v1", "apiKey": "{token}"},
                                                              "models": {"{model}": {}}}}})",
                      .carrier = "OPENCODE_CONFIG_CONTENT",
                      .is_inline = true},
          .event_output_words = {"json"},
          .if_silent = "its agent, or the session that it continued, has a model of another provider"};
}

// A `modelProviders` entry beats the variables and the flags, and only the system's settings beat the user's.
Recipe qwen_code() {
  constexpr std::string_view kOwn = "${QWEN_HOME:-~/.qwen}/settings.json";
  return {.name = "qwen",
          .package = "@qwen-code/qwen-code",
          .model = {.flags = {"-m", "--model"},
                    .variable = "OPENAI_MODEL",
                    .settings = {{".qwen/settings.json", "model.name"}, {kOwn, "model.name"}}},
          .always = {.variables = {{"OPENAI_BASE_URL", "{url}/v1"},
                                   {"OPENAI_API_KEY", "{token}"},
                                   {"OPENAI_MODEL", "{model}"}}},
          .overlay = {.json = R"({"security": {"auth": {"selectedType": "openai"}}, "model": {"name": "{model}"},
              "modelProviders": {"openai": [{"id": "{model}", "envKey": "TOOLTRACE_TOKEN", "baseUrl": "{url}/v1"}]}})",
                      .carrier = "QWEN_CODE_SYSTEM_SETTINGS_PATH",
                      .usual_file = "/etc/qwen-code/settings.json",
                      .replaced = {{kOwn, "modelProviders"}, {".qwen/settings.json", "modelProviders"}}},
          .event_output_words = {"stream-json", "json"},
          .if_silent = "--auth-type chose another kind of provider"};
}

// A stored login beats `apiKey`, so the token has a header of its own. `tool_result` fires only for a call that ran.
constexpr std::string_view kPiExtension = R"(import { appendFileSync } from "node:fs";
export default (pi) => {
  const { TOOLTRACE_EVENTS, TOOLTRACE_PROVIDER, TOOLTRACE_TOKEN, TOOLTRACE_URL } = process.env;
  const headers = { "x-tooltrace-token": TOOLTRACE_TOKEN };
  pi.registerProvider(TOOLTRACE_PROVIDER, { baseUrl: `${TOOLTRACE_URL}/v1`, apiKey: TOOLTRACE_TOKEN, headers });
  const executed = new Set();
  const report = (event) => appendFileSync(`${TOOLTRACE_EVENTS}/pi`, `${JSON.stringify(event)}\n`);
  pi.on("tool_execution_start", report);
  pi.on("tool_result", (event) => void executed.add(event.toolCallId));
  pi.on("tool_execution_end", (event) => report({ ...event, executed: executed.delete(event.toolCallId) }));
};
)";

Recipe pi() {
  constexpr std::string_view kOwn = "${PI_CODING_AGENT_DIR:-~/.pi/agent}/settings.json";
  return {.name = "pi",
          .package = "@earendil-works/pi-coding-agent",
          .model = {.flags = {"--model"}, .settings = {{".pi/settings.json", "defaultModel"}, {kOwn, "defaultModel"}}},
          .provider = {.flags = {"--provider"},
                       .settings = {{".pi/settings.json", "defaultProvider"}, {kOwn, "defaultProvider"}},
                       .otherwise = "deepseek"},
          .always = {.arguments = {"-e", "{folder}/tooltrace.js", "--provider", "{provider}", "--model", "{model}"},
                     .variables = {{"TOOLTRACE_PROVIDER", "{provider}"}, {"TOOLTRACE_EVENTS", "{folder}/events"}}},
          .files = {{.name = "tooltrace.js", .text = kPiExtension}},
          .if_silent = "a model of another provider was picked inside it"};
}

// `baseURL` in its settings beats the variable, so it is given a copy of them.
Recipe deepseek_harness() {
  return {.name = "dsh",
          .package = "@deepseek-ai/dsh",
          .always = {.arguments = {"--patch", "{folder}/patch.json"},
                     .variables = {{"DEEPSEEK_BASE_URL", "{url}"}, {"DEEPSEEK_API_KEY", "{token}"}}},
          .files =
              {{.name = "patch.json", .text = R"([{"id": "settings", "config": {"path": "{folder}/settings.yaml"}}])"},
               {.name = "settings.yaml", .text = "{url}", .copy_of = {"${DSH_HOME:-~/.dsh}/settings.yaml", "baseURL"}}},
          .session_logs = "${DSH_HOME:-~/.dsh}/sessions",
          .if_silent = "its profile uses a provider other than DeepSeek's"};
}

}  // namespace

std::span<const Recipe> recipes() {
  static const std::vector<Recipe> kRecipes = {claude_code(), codex(), opencode(),
                                               qwen_code(),   pi(),    deepseek_harness()};
  return kRecipes;
}

const Recipe& generic_recipe() {
  static const Recipe kGeneric = {
      .always = {.variables = {{"OPENAI_BASE_URL", "{url}/v1"},
                               {"OPENAI_API_BASE", "{url}/v1"},
                               {"OPENAI_API_KEY", "{token}"},
                               {"ANTHROPIC_BASE_URL", "{url}"},
                               {"ANTHROPIC_API_KEY", "{token}"},
                               {"DEEPSEEK_BASE_URL", "{url}/v1"},
                               {"DEEPSEEK_API_BASE", "{url}/v1"},
                               {"DEEPSEEK_API_KEY", "{token}"}}},
      .if_silent =
          "it does not read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or its own settings beat them. If it is a "
          "wrapper of a known agent, name that with --agent. Otherwise give it the address of `tooltrace serve`"};
  return kGeneric;
}

}  // namespace tooltrace::launch
