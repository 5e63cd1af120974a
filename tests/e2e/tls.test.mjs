// HTTPS, HTTP/2 and proxies, against Node's own servers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import { gateway, listen, scratch } from "./kit.mjs";

const folder = scratch();
const certificate = join(folder, "cert.pem");
const request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext";
execFileSync("openssl", [...request.split(" "), "subjectAltName=DNS:localhost,DNS:model.test"], {
  cwd: folder,
  stdio: "ignore",
});

async function secureServer(t) {
  const options = { key: readFileSync(join(folder, "key.pem")), cert: readFileSync(certificate) };
  const server = createSecureServer(options, (asked, answer) => {
    asked.resume().on("end", () => answer.end(JSON.stringify({ path: asked.url, version: asked.httpVersion })));
  });
  const seen = { sessions: 0 };
  server.on("session", () => seen.sessions++);
  seen.port = await listen(t, server);
  return seen;
}

const post = (served, path) => fetch(served.url + path, { method: "POST", body: "x".repeat(300_000) });

test("a certificate is trusted only through the system, --ca-file or SSL_CERT_FILE, and only for its names", async (t) => {
  const server = await secureServer(t);
  const upstream = `https://localhost:${server.port}`;
  const untrusted = await post(await gateway(t, upstream), "/v1/chat/completions");
  assert.equal(untrusted.status, 502);
  assert.match((await untrusted.json()).error.message, /certificate/);
  const flags = ["--ca-file", certificate, "--threads", "1"];
  assert.equal((await post(await gateway(t, `https://127.0.0.1:${server.port}`, { flags }), "/x")).status, 502);
  assert.equal((await post(await gateway(t, upstream, { env: { SSL_CERT_FILE: certificate } }), "/x")).status, 200);

  const trusting = await gateway(t, upstream, { flags });
  const before = server.sessions;
  for (let count = 0; count < 3; count++)
    assert.deepEqual(await (await post(trusting, "/x")).json(), { path: "/x", version: "2.0" });
  assert.equal(server.sessions - before, 1);
});

test("HTTPS_PROXY is followed, except to loopback, and hosted DeepSeek's Messages path is found", async (t) => {
  const server = await secureServer(t);
  const tunnels = [];
  // Whatever is asked for, this proxy leads to the server above.
  const proxy = createServer().on("connect", (asked, client) => {
    tunnels.push(asked.url);
    const onward = connect(server.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client
      .on("error", () => {})
      .pipe(onward.on("error", () => {}))
      .pipe(client);
  });
  const options = {
    flags: ["--ca-file", certificate, "--server", "deepseek"],
    env: { HTTPS_PROXY: `http://127.0.0.1:${await listen(t, proxy)}` },
  };
  const hosted = await post(await gateway(t, "https://model.test", options), "/v1/messages?beta=true");
  assert.equal((await hosted.json()).path, "/anthropic/v1/messages?beta=true");
  assert.equal((await post(await gateway(t, `https://localhost:${server.port}`, options), "/x")).status, 200);
  assert.deepEqual(tunnels, ["model.test:443"]);
});
