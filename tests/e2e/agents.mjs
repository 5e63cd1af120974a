// The real agents, each with what a test needs to know of it, and a way to run one through `tooltrace run`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { block, invoke, program, scratch, withoutWrapper } from "./kit.mjs";

export const NOTES = "alpha: the build is green";
export const VENDOR_KEY = "sk-made-up-vendor-key-0123456789";
const json = JSON.stringify;

/** `elsewhere(url)` gives files for a home that points at `url`, has a vendor's key, and names the model "own-model". */
export const agents = {
  claude: {
    args: (prompt) => ["-p", prompt],
    events: ["--output-format", "stream-json", "--verbose"],
    read: (file) => invoke("Read", { file_path: file }),
    denied: { call: (file) => invoke("Write", { file_path: `${file}.new`, content: "x" }) },
    elsewhere: (url) => ({
      ".claude/settings.json": json({
        model: "own-model",
        apiKeyHelper: `echo ${VENDOR_KEY}`,
        env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: VENDOR_KEY, ANTHROPIC_AUTH_TOKEN: VENDOR_KEY },
      }),
    }),
  },
  codex: {
    args: (prompt) => ["exec", "--skip-git-repo-check", "-c", "analytics.enabled=false", prompt],
    events: ["--json"],
    read: (file) => invoke("exec_command", { cmd: `cat ${file}` }),
    denied: {
      call: (file) => invoke("exec_command", { cmd: `cat ${file}` }),
      home: { ".codex/rules/default.rules": 'prefix_rule(pattern = ["cat"], decision = "forbidden")\n' },
    },
    elsewhere: (url) => ({
      ".codex/auth.json": json({ OPENAI_API_KEY: VENDOR_KEY }),
      ".codex/config.toml": `model = "own-model"\nmodel_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "${url}/v1"\nrequires_openai_auth = true\n`,
    }),
  },
  opencode: {
    args: (prompt) => ["run", "--pure", prompt],
    events: ["--format", "json"],
    read: (file) => invoke("read", { filePath: file }),
    denied: {
      call: (file) => invoke("read", { filePath: file }),
      home: { ".config/opencode/opencode.json": json({ permission: { read: "ask" } }) },
    },
    elsewhere: (url) => ({
      ".local/share/opencode/auth.json": json({ own: { type: "api", key: VENDOR_KEY } }),
      ".config/opencode/opencode.json": json({
        $schema: "https://opencode.ai/config.json",
        model: "own/own-model",
        provider: {
          own: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: url, apiKey: VENDOR_KEY },
            models: { "own-model": {} },
          },
        },
      }),
    }),
  },
  qwen: {
    args: (prompt) => ["-p", prompt],
    events: ["-o", "stream-json"],
    read: (file) => invoke("read_file", { file_path: file }),
    denied: {
      call: (file) => invoke("read_file", { file_path: file }),
      home: { ".qwen/settings.json": json({ permissions: { ask: ["read_file"] } }) },
    },
    elsewhere: (url) => ({
      ".qwen/settings.json": json({
        $version: 4,
        env: { OWN_KEY: VENDOR_KEY },
        model: { name: "own-model" },
        security: { auth: { selectedType: "openai", apiKey: VENDOR_KEY, baseUrl: url } },
        modelProviders: { openai: [{ id: "own-model", envKey: "OWN_KEY", baseUrl: url }] },
      }),
    }),
  },
  pi: {
    args: (prompt) => ["-p", prompt],
    events: ["--mode", "json"],
    dropsUnknownFinish: true,
    read: (file) => invoke("read", { path: file }),
    denied: {
      call: (file) => invoke("read", { path: file }),
      home: {
        ".pi/agent/extensions/gate.js": `export default (pi) => pi.on("tool_call", () => ({ block: true, reason: "Not today." }));`,
      },
    },
    elsewhere: (url) => ({
      ".pi/agent/auth.json": json({ own: { type: "api_key", key: VENDOR_KEY } }),
      ".pi/agent/settings.json": json({ defaultProvider: "own", defaultModel: "own-model" }),
      ".pi/agent/models.json": json({
        providers: {
          own: {
            baseUrl: url,
            api: "openai-completions",
            apiKey: VENDOR_KEY,
            models: [{ id: "own-model", reasoning: true }],
          },
        },
      }),
    }),
  },
  dsh: {
    args: (prompt) => ["--profile", "headless", prompt],
    events: [],
    dropsUnknownFinish: true,
    model: "deepseek-v4-flash",
    read: (file) => invoke("read", { file_path: file }),
    denied: { call: () => invoke("write", { file_path: "/outside-the-workspace.txt", content: "x" }) },
    elsewhere: (url) => ({ ".dsh/settings.yaml": `llm-deepseek:\n  baseURL: ${url}\n` }),
  },
};

const quiet = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_TELEMETRY: "1",
  DISABLE_AUTOUPDATER: "1",
  DISABLE_ERROR_REPORTING: "1",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_SHARE: "1",
  QWEN_USAGE_STATISTICS_ENABLED: "false",
  QWEN_TELEMETRY_ENABLED: "false",
  DSH_TELEMETRY_DISABLED: "1",
  PI_OFFLINE: "1",
  PI_SKIP_VERSION_CHECK: "1",
  PI_TELEMETRY: "0",
};

/** A folder with a file to read, and the script of a model that reads it. */
export function project(name) {
  const folder = scratch();
  const file = join(folder, "notes.txt");
  writeFileSync(file, `${NOTES}\n`);
  const turns = (first) => ({ 0: `I will look.</think>${first}`, 1: "I have it.</think>All done." });
  const { read, denied } = agents[name];
  const script = {
    "": turns(block(read(file))),
    "#bare": turns(withoutWrapper(read(file))),
    "#denied": turns(block(denied.call(file))),
  };
  return { folder, script };
}

export async function runAgent(name, upstream, folder, { prompt = "Read it.", flags = [], args = [], home = {} } = {}) {
  const HOME = scratch();
  for (const [path, text] of Object.entries(home)) {
    mkdirSync(dirname(join(HOME, path)), { recursive: true });
    writeFileSync(join(HOME, path), text);
  }
  const store = join(scratch(), "store.db");
  const PATH = `${join(import.meta.dirname, "node_modules/.bin")}:${process.env.PATH}`;
  const ours = ["run", "--upstream", upstream, "--store", store, "--json", "--api-key-env", "KEY", ...flags];
  const child = spawn(program, [...ours, "--", name, ...agents[name].args(prompt), ...args], {
    cwd: folder,
    env: { HOME, PATH, KEY: "dummy-upstream-key", ...quiet },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 120_000,
  });
  const ran = { store, out: "", err: "", fileInHome: (path) => readFileSync(join(HOME, path), "utf8") };
  child.stdout.on("data", (bytes) => (ran.out += bytes));
  child.stderr.on("data", (bytes) => (ran.err += bytes));
  [ran.status] = await once(child, "close");
  const verdict = /\{"verdict":.*/.exec(ran.err);
  if (!verdict) throw new Error(`no verdict:\n${ran.err}\n${ran.out}`);
  return { ...ran, ...JSON.parse(verdict[0]) };
}
