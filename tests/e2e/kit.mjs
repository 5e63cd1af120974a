// Starts the real programs that the end-to-end tests use. Each is stopped when its test, or its file, is over.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const root = join(import.meta.dirname, "../..");
export const program = process.env.PROGRAM_UNDER_TEST ?? join(root, "build/release/tooltrace");
const template = join(root, "../shared/scripted-model/deepseek-v4.jinja");

export const needsTemplate = { skip: existsSync(template) ? false : "../shared/scripted-model is absent" };

export const scratch = () => mkdtempSync(join(homedir(), "test-"));

export const invoke = (name, parameters) =>
  `<｜DSML｜invoke name="${name}">\n` +
  Object.entries(parameters)
    .map(([key, value]) => {
      const isText = typeof value === "string";
      return `<｜DSML｜parameter name="${key}" string="${isText}">${isText ? value : JSON.stringify(value)}</｜DSML｜parameter>`;
    })
    .join("\n") +
  "\n</｜DSML｜invoke>";
export const block = (...invokes) => `\n\n<｜DSML｜tool_calls>\n${invokes.join("\n")}\n</｜DSML｜tool_calls>`;
export const withoutWrapper = (...invokes) => `\n\n${invokes.join("\n")}\n</｜DSML｜tool_calls>`;

export function start(scope, command, args, env = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "pipe"] });
  const started = { log: "", child };
  child.stderr.on("data", (bytes) => (started.log += bytes));
  const exited = once(child, "exit");
  started.stop = () => (child.kill(), exited);
  scope.after(started.stop);
  return started;
}

export async function until(started, isReady) {
  const deadline = Date.now() + 300_000;
  while (!(await isReady())) {
    assert.ok(Date.now() < deadline, `it did not start:\n${started.log}`);
    assert.equal(started.child.exitCode, null, started.log);
    await sleep(20);
  }
}

export const answers = (url) =>
  fetch(url).then(
    (answer) => answer.ok,
    () => false,
  );

export async function listen(scope, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  scope.after(() => {
    server.close();
    server.closeAllConnections?.();
  });
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen({ after() {} }, server);
  await once(server.close(), "close");
  return port;
}

/** Writes `model.gguf` into the folder, and gives its path. */
export function scriptedModel(script, folder) {
  writeFileSync(join(folder, "script.json"), JSON.stringify(script));
  execFileSync("python3", [join(import.meta.dirname, "make_model.py"), "script.json", "model.gguf"], { cwd: folder });
  return join(folder, "model.gguf");
}

/** A real llama-server whose model recites `script`: {cue: {tool results seen: completion}}. */
export async function llamaServer(scope, script, { env = {}, flags = [], editTemplate = (text) => text } = {}) {
  const folder = scratch();
  writeFileSync(join(folder, "template.jinja"), editTemplate(readFileSync(template, "utf8")));
  const port = await freePort();
  const args = [
    "-m",
    scriptedModel(script, folder),
    "--chat-template-file",
    join(folder, "template.jinja"),
    "--port",
    String(port),
  ];
  args.push(..."--host 127.0.0.1 --offline --no-ui --alias scripted -c 32768 -np 1 -t 1 -n 1024".split(" "), ...flags);
  const url = `http://127.0.0.1:${port}`;
  await until(start(scope, "llama-server", args, env), () => answers(`${url}/health`));
  return url;
}

/** The real mitmproxy as a reverse proxy. It writes `har` when it is stopped. */
export async function mitmproxy(scope, upstream, har) {
  const port = await freePort();
  const args = ["--mode", `reverse:${upstream}`, "--listen-host", "127.0.0.1", "--listen-port", String(port)];
  const started = start(scope, "mitmdump", [...args, "--quiet", "--set", `hardump=${har}`]);
  const url = `http://127.0.0.1:${port}`;
  await until(started, () => answers(`${url}/v1/models`));
  return Object.assign(started, { url });
}

/** Starts a command of ours that listens, and gives it with its `url`. */
export async function listening(scope, args, env, port = 0) {
  const started = start(scope, program, [...args, "--listen", `127.0.0.1:${port}`], env);
  await until(started, () => /listening on \S+ /.test(started.log));
  return Object.assign(started, { url: /listening on (\S+) /.exec(started.log)[1] });
}

export async function viewer(scope, args) {
  const started = start(scope, program, ["view", ...args]);
  await until(started, () => started.log.includes("Ctrl-C"));
  return started;
}

/** Runs a command of ours that prints JSON, and gives that with its exit status. */
export function report(args) {
  const { stdout, stderr, status } = spawnSync(program, [...args, "--json"], { encoding: "utf8", maxBuffer: 2 ** 28 });
  assert.notEqual(status, 2, stderr);
  return { ...JSON.parse(stdout), status };
}

export const diagnose = (store) => report(["diagnose", "--store", store]);

export function recorded(store) {
  const lines = execFileSync(program, ["traces", "export", "--all", "--store", store], {
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  });
  return lines.trim().split("\n").map(JSON.parse);
}

export const exchanges = (store) => recorded(store).filter((line) => line.type === "exchange");

export async function gateway(scope, upstream, { flags = [], env, store = join(scratch(), "store.db") } = {}) {
  const started = await listening(scope, ["serve", "--upstream", upstream, "--store", store, ...flags], env);
  await until(started, () => /viewer is at.*\n/.test(started.log));
  return Object.assign(started, {
    store,
    diagnose: () => diagnose(store),
    exchanges: () => exchanges(store),
    async report(event) {
      const answer = await fetch(`${started.url}/_tooltrace/events`, { method: "POST", body: JSON.stringify(event) });
      assert.equal(answer.status, 200, await answer.text());
    },
  });
}

export async function simulator(scope, server, { script, fault, flags = [] } = {}) {
  const args = ["simulate", "--server", server, ...flags, ...(fault ? ["--fault", fault] : [])];
  if (script) {
    args.push("--script", join(scratch(), "script.json"));
    writeFileSync(args.at(-1), JSON.stringify(script));
  }
  return (await listening(scope, args)).url;
}
