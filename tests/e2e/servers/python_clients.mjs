// Starts the Python clients of tests/servers/clients, and LiteLLM's proxy.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

import { answers, freePort, root, scratch, start, until } from "../kit.mjs";
import { model, python } from "./engines.mjs";

const offline = {
  DO_NOT_TRACK: "1",
  LANGSMITH_TRACING: "false",
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
  PYDANTIC_AI_NO_BANNER: "1",
};

/** Gives a function that has main.py do one job at a time. */
export function pythonClients(scope) {
  const child = spawn(python("clients"), [join(root, "tests/servers/clients/main.py")], {
    env: { ...process.env, ...offline },
  });
  scope.after(() => child.kill());
  let log = "";
  child.stderr.on("data", (bytes) => (log += bytes));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (job) => {
    child.stdin.write(`${JSON.stringify(job)}\n`);
    const { value, done } = await lines.next();
    assert.ok(!done, log);
    return JSON.parse(value);
  };
}

/** `upstreams` maps each model name of the proxy to the URL that serves it. Gives the proxy's URL. */
export async function liteLlm(scope, upstreams) {
  const config = join(scratch(), "config.yaml");
  const models = Object.entries(upstreams).map(([name, url]) => ({
    model_name: name,
    litellm_params: { model: `hosted_vllm/${model}`, api_base: `${url}/v1`, api_key: "dummy" },
  }));
  const settings = {
    router_settings: { num_retries: 0 },
    general_settings: { master_key: "sk-dummy-key-of-the-tests" },
  };
  writeFileSync(config, JSON.stringify({ model_list: models, ...settings }));
  const port = await freePort();
  const args = ["--config", config, "--host", "127.0.0.1", "--port", String(port), "--telemetry", "False"];
  const started = start(scope, join(dirname(python("clients")), "litellm"), args, offline);
  const url = `http://127.0.0.1:${port}`;
  await until(started, () => answers(`${url}/health/liveliness`));
  return url;
}
