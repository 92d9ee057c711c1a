import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { RequestError, startClient, TooLargeError } from "../src/index.js";
import { home } from "./setup.js";

const fact = "The gasket is cracked.";
const history = Array.from({ length: 200 }, (_, room) => [
  { role: "user", content: `Check the pump in room ${room}.` },
  { role: "assistant", content: room === 42 ? fact : "It runs well." },
])
  .flat()
  .slice(0, -1);

/** @param {string} content */
const said = (content) => [{ role: "user", content }];

/** @param {import("node:test").TestContext} t */
function start(t) {
  const client = startClient({ budget: 1000, store: ":memory:" });
  t.after(() => client.close());
  return client;
}

test("what was folded comes back", async (t) => {
  const client = start(t);
  const view = await client.fold(history);
  assert.ok(view.tokens <= 1000 && view.history_tokens > 1000);
  assert.ok(!JSON.stringify(view.messages).includes(fact));

  const [hit] = await client.search("cracked gaskets", { handle: view.handle });
  assert.equal(hit?.index, 85);
  assert.equal((await client.expand(hit.handle)).entries[0]?.text, fact);
});

test("a model's calls are answered", async (t) => {
  const client = start(t);
  /** @type {{ name: string }[]} */
  const tools = await client.tools("anthropic");
  assert.equal(tools.map((tool) => tool.name).join(), "pleat_search,pleat_expand");
  const view = await client.fold(history);
  assert.ok((await client.call(view, "pleat_search", { query: "gasket" })).text.includes(fact));
  assert.ok((await client.call(view, "pleat_search", "{")).failed);
});

test("reports steer later views", async (t) => {
  const client = start(t);
  const fold = () => client.fold(history, { budget: 20_000, model: "some-model" });
  const first = await fold();
  await client.usage(first, { input: Math.round(first.tokens * 1.5), cache_read: null });
  const second = await fold();
  assert.ok(second.tokens > first.tokens && first.tokens > 3000);
  await client.overflow(second, { limit: 3000 });
  assert.ok((await fold()).tokens <= 3000);
});

test("a conversation outlasts its process until it is forgotten", async () => {
  const options = { budget: 1000, store: join(home, "--a störe.db") };
  const first = startClient(options);
  await first.append("pumps", history);
  const before = await first.view("pumps");
  await first.close();

  const second = startClient(options);
  assert.deepEqual((await second.view("pumps")).messages, before.messages);
  await second.forget("pumps");
  assert.deepEqual(await second.search("gasket"), []);
  await second.close();
});

test("messages come back as they went, over many reads", async (t) => {
  const odd = said("é 漢 😀 \ud83d \u2028 \x85 \r\n \x00".repeat(10_000));
  assert.deepEqual((await start(t).fold(odd, { budget: 1_000_000 })).messages, odd);
});

test("refusals are typed, and the client goes on", async (t) => {
  const client = start(t);
  await assert.rejects(
    client.expand("pleat:" + "a".repeat(24)),
    (error) => error instanceof RequestError && error.code === "not_found",
  );
  await assert.rejects(
    client.fold(said("Hi"), { format: "anthropic", system: "word ".repeat(2000) }),
    (error) => error instanceof TooLargeError && error.budget === 1000 && Number(error.fixed) > 1000,
  );
  assert.deepEqual((await client.fold(said("Hi"))).messages, said("Hi"));
});

test("calls that overlap get their own answers, even if the client is closed meanwhile", async (t) => {
  const client = start(t);
  const warned = t.mock.method(process, "emitWarning");
  const histories = Array.from({ length: 100 }, (_, n) => said(String(n)));
  const answers = Promise.all(histories.map(async (messages) => (await client.fold(messages)).messages));
  await client.close();
  assert.deepEqual(await answers, histories);
  assert.equal(warned.mock.callCount(), 0);
});
