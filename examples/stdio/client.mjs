// A complete client of `pleat stdio`. Its arguments are passed on, such as --store.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const pleat = spawn("pleat", ["stdio", ...process.argv.slice(2)], { stdio: ["pipe", "pipe", "inherit"] });
const responses = createInterface({ input: pleat.stdout })[Symbol.asyncIterator]();

// Responses come in the order of the requests, so calls may overlap.
async function call(op, keys) {
  pleat.stdin.write(JSON.stringify({ op, ...keys }) + "\n");
  const { value, done } = await responses.next();
  if (done) throw new Error("pleat stdio has ended");
  const { result, error } = JSON.parse(value);
  if (error) throw new Error(`${error.code}: ${error.message}`);
  return result;
}

let view;
for (let step = 0; step < 200; step++) {
  await call("append", { conversation: "demo", messages: [{ role: "user", content: `Check the pump in room ${step}.` }] });
  view = await call("view", { conversation: "demo", budget: 1000 });
  // Send view.messages to the model. This stands for its reply and its usage.
  const reply = { role: "assistant", content: step === 42 ? "The gasket is cracked." : `Pump ${step} runs well.` };
  await call("usage", { view: view.view, input: view.tokens });
  await call("append", { conversation: "demo", messages: [reply] });
}
console.log(`${view.history_tokens} tokens of history in a view of ${view.tokens}`);

const { hits } = await call("search", { conversation: "demo", query: "cracked gaskets" });
const { entries } = await call("expand", { handle: hits[0].handle });
console.log(`message ${hits[0].index}:`, entries[0].text);

pleat.stdin.end();
