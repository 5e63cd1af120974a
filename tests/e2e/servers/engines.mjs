// Starts the real vLLM and SGLang over a scripted model. They take a while to start, so all test files share one of
// each, which this module starts as the test runner's global set-up.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { answers, freePort, root, scratch, simulator, start, until } from "../kit.mjs";

export const model = "deepseek-v4-flash";
const engines = join(root, "tests/servers/engines");

/** The interpreter of the environment that `scripts/test` made from tests/servers/requirements/NAME.txt. */
export const python = (name) => join(process.env.TOOLS, `python-${name}/bin/python`);

/** The release of `name` that the environment holds. */
export const pinned = (environment, name) =>
  new RegExp(`^${name}==(.+)$`, "m").exec(
    readFileSync(join(root, `tests/servers/requirements/${environment}.txt`), "utf8"),
  )[1];

const vllm = (folder, context, dialect) =>
  `${engines}/vllm_server.py --model ${folder} --max-model-len ${context} --tokenizer-mode deepseek_${dialect}
   --tool-call-parser deepseek_${dialect} --reasoning-parser deepseek_${dialect} --enable-auto-tool-choice
   --enforce-eager --disable-log-stats`;

const commands = {
  vllm: (...settings) => `${vllm(...settings)} --enable-scale-out`,
  "vllm-old": vllm,
  sglang: (folder, context, dialect) =>
    `${engines}/sglang_server.py --model-path ${folder} --context-length ${context} --device cpu --skip-server-warmup
     --tool-call-parser deepseek${dialect} --reasoning-parser deepseek-${dialect}`,
};

/** An old vLLM runs on a CPU only if the version of its package says so. */
function cpuBuildMarker() {
  const version = `${pinned("vllm-old", "vllm")}+cpu`;
  const folder = scratch();
  const record = join(folder, `vllm-${version}.dist-info`);
  mkdirSync(record);
  writeFileSync(join(record, "METADATA"), `Metadata-Version: 2.1\nName: vllm\nVersion: ${version}\n`);
  return folder;
}

/** Starts "vllm", "vllm-old" or "sglang", and gives its URL. */
export async function realServer(
  scope,
  name,
  { context = 1_048_576, dialect = "v4", served = model, flags = [] } = {},
) {
  const folder = scratch();
  execFileSync(python("clients"), [join(engines, "make_model_folder.py"), folder, dialect]);
  const port = await freePort();
  const args = commands[name](folder, context, dialect).split(/\s+/);
  args.push("--served-model-name", served, "--host", "127.0.0.1", "--port", String(port), ...flags);
  const started = start(scope, python(name), args, {
    MODEL_URL: await simulator(scope, "vllm"),
    HF_HUB_OFFLINE: "1",
    DO_NOT_TRACK: "1",
    VLLM_NO_USAGE_STATS: "1",
    VLLM_TARGET_DEVICE: "cpu",
    SGLANG_USE_CPU_ENGINE: "1",
    ...(name === "vllm-old" && { PYTHONPATH: cpuBuildMarker() }),
  });
  const url = `http://127.0.0.1:${port}`;
  await until(started, () => answers(`${url}/openapi.json`));
  return url;
}

/** Starts SGLang's router in front of the shared SGLang, and gives its URL once it has loaded the tokenizer. */
export async function sglangRouter(scope) {
  const [port, metricsPort] = [await freePort(), await freePort()];
  const args = `-m sglang_router.launch_router --host 127.0.0.1 --port ${port} --prometheus-host 127.0.0.1
    --prometheus-port ${metricsPort} --worker-urls ${shared("sglang")}`;
  const url = `http://127.0.0.1:${port}`;
  const started = start(scope, python("sglang"), args.split(/\s+/), { HF_HUB_OFFLINE: "1" });
  await until(started, () => answers(`${url}/v1/tokenizers/${model}`));
  return url;
}

const variable = (name) => `${name.toUpperCase().replace("-", "_")}_URL`;

/** The URL of a server that all tests share. */
export const shared = (name) => process.env[variable(name)];

const stops = [];

export async function globalSetup() {
  const scope = { after: (stop) => stops.push(stop) };
  const startShared = async (name) => (process.env[variable(name)] ??= await realServer(scope, name));
  await Promise.all(Object.keys(commands).map(startShared));
}

export const globalTeardown = () => Promise.all(stops.map((stop) => stop()));

/**
 * A script for the model: {tool results seen: completion}. The model recites it for a prompt that holds `cue`.
 * `prompts()` gives those prompts, as the server rendered them, and `specialTokens()` the ids of each one's special tokens.
 */
export function recital(script) {
  const folder = scratch();
  writeFileSync(join(folder, "script.json"), JSON.stringify(script));
  const log = (name) => () =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8").trim().split("\n").map(JSON.parse) : [];
  return { cue: `#script(${folder})`, prompts: log("prompts.jsonl"), specialTokens: log("special-tokens.jsonl") };
}
