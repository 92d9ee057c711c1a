// Usage: node vercel_ai.js UPSTREAM MODEL
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, tool } from "ai";
import { startProxy } from "pleat-context";
import { z } from "zod";

import { history } from "./inspection.js";

const [upstream = "", model = ""] = process.argv.slice(2);
const proxy = await startProxy(upstream, { budget: 8000 });
const { text } = await generateText({
  model: createOpenAI({ baseURL: proxy.url }).responses(model),
  providerOptions: { openai: { store: false } },
  tools: { pressure: tool({ inputSchema: z.object({ room: z.number() }), execute: () => "2 bar" }) },
  messages: history,
});
console.log(text);
