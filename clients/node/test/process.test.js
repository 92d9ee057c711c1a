import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { ProcessError, startClient, startProxy } from "../src/index.js";
import { home, replaceProgram } from "./setup.js";

// Nothing is ever sent to it.
const upstream = "http://127.0.0.1:1";

/** @param {string} url */
const serves = (url) => fetch(url + "/pleat/health").then(({ ok }) => ok, () => false);

/** @param {() => boolean | Promise<boolean>} holds */
async function eventually(holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await sleep(10)) {
    assert.ok(Date.now() < deadline);
  }
}

/**
 * Returns Node's arguments for a script that has the package as `pleat`.
 * @param {string} script
 */
function parentOf(script) {
  const index = JSON.stringify(new URL("../src/index.js", import.meta.url));
  return ["--input-type=module", "--eval", `import * as pleat from ${index}; ${script}`];
}

/** Returns a function that kills the pleat that was started last. */
function killable() {
  replaceProgram('echo $$ >"$HOME/pid"; exec "$REAL" "$@"');
  return () => process.kill(Number(readFileSync(join(home, "pid"), "utf8")), "SIGKILL");
}

test("a proxy serves until it is closed", async () => {
  const proxy = await startProxy(upstream);
  const url = proxy.url;
  assert.ok(await serves(url));
  await proxy[Symbol.asyncDispose]();
  assert.ok(!(await serves(url)));
  assert.throws(() => proxy.url, ProcessError);
});

test("a proxy survives Ctrl-C but not its parent", async (t) => {
  const script = `
    process.on("SIGINT", () => console.log("interrupted")).stdin.resume();
    console.log((await pleat.startProxy("${upstream}")).url);`;
  const parent = spawn(process.execPath, parentOf(script), { detached: true });
  t.after(() => parent.kill("SIGKILL"));
  const url = String(await once(parent.stdout, "data")).trim();
  process.kill(-Number(parent.pid), "SIGINT");
  await once(parent.stdout, "data");
  assert.ok(await serves(url));
  parent.kill("SIGKILL");
  await eventually(async () => !(await serves(url)));
});

test("a program that forgets to close gets its answers, and ends", async () => {
  const script = `
    await pleat.startProxy("${upstream}");
    pleat.startClient().tools("chat").then((tools) => console.log(tools.length));`;
  const output = await promisify(execFile)(process.execPath, parentOf(script), { timeout: 120_000 });
  assert.deepEqual({ ...output }, { stdout: "2\n", stderr: "" });
});

test("a bad flag is named", async () => {
  const [args, want] = [["--no-such-flag"], { name: "ProcessError", status: 2, message: /--no-such-flag/ }];
  await assert.rejects(startProxy(upstream, { args }), want);
  await assert.rejects(startClient({ args }).tools("chat"), want);
});

test("a missing program is named", async () => {
  process.env.PLEAT_PROGRAM = join(home, "absent");
  const want = { name: "ProcessError", status: undefined, message: /cannot run .*absent/ };
  await assert.rejects(startProxy(upstream), want);
  await assert.rejects(startClient().close(), want);
});

test("a proxy that died is reported", async () => {
  const kill = killable();
  const proxy = await startProxy(upstream);
  let warned = false;
  process.once("warning", (warning) => (warned = warning instanceof ProcessError));
  kill();
  await eventually(() => warned);
  await assert.rejects(proxy.close(), { status: "SIGKILL" });
});

test("every call after a death fails", async () => {
  const kill = killable();
  const client = startClient();
  await client.tools("chat");
  kill();
  await assert.rejects(client.tools("chat"), { status: "SIGKILL" });
  await assert.rejects(client.tools("chat"), { status: "SIGKILL" });
  await client.close();
});

for (const before of ["true", "head -n 1 >/dev/null", `head -n 1 >/dev/null; printf '{"res'`]) {
  test(`a death in mid-call is reported, after ${before}`, async () => {
    replaceProgram(`${before}; echo out of luck >&2; exit 3`);
    const moreThanAPipeHolds = [{ role: "user", content: "x".repeat(2 ** 20) }];
    await assert.rejects(startClient().fold(moreThanAPipeHolds), { status: 3, message: /out of luck/ });
  });
}
