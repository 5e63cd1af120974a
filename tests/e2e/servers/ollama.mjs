// Starts the real Ollama with a scripted model.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { answers, freePort, scratch, scriptedModel, start, until } from "../kit.mjs";
import { model } from "./engines.mjs";

// Ollama has no DSML parser. It learns from the template that a call is JSON after <tool_call>.
const template = [
  "{{ range .Tools }}{{ .Function }}{{ end }}",
  "{{ range .Messages }}",
  '{{ if eq .Role "assistant" }}<｜Assistant｜>',
  "{{ if $.Think }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}",
  "{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}",
  '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}',
  "{{ end }}</tool_call>{{ end }}",
  '{{ else if eq .Role "tool" }}<｜User｜><tool_result>{{ .Content }}</tool_result>',
  "{{ else }}<｜User｜>{{ .Content }}{{ end }}",
  "{{ end }}<｜Assistant｜><think>",
].join("");

export const jsonCall = (name, parameters) =>
  `<tool_call>${JSON.stringify({ name, arguments: parameters })}</tool_call>`;

/** Its model recites `script`: {cue: {tool results seen: completion}}. Gives its URL. */
export async function ollama(scope, script) {
  const folder = scratch();
  const env = {
    OLLAMA_HOST: `127.0.0.1:${await freePort()}`,
    OLLAMA_MODELS: join(folder, "models"),
    OLLAMA_NO_CLOUD: "1",
  };
  const url = `http://${env.OLLAMA_HOST}`;
  const lines = [`FROM ${scriptedModel(script, folder)}`, `TEMPLATE """${template}"""`];
  lines.push("PARAMETER num_thread 1", "PARAMETER num_predict 500");
  writeFileSync(join(folder, "Modelfile"), lines.join("\n"));
  await until(start(scope, "ollama", ["serve"], env), () => answers(`${url}/api/version`));
  execFileSync("ollama", ["create", model], { cwd: folder, env: { ...process.env, ...env }, stdio: "pipe" });
  return url;
}
