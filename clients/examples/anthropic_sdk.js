// Usage: node anthropic_sdk.js UPSTREAM MODEL
import Anthropic from "@anthropic-ai/sdk";
import { startProxy } from "pleat-context";

import { history } from "./inspection.js";

const [upstream = "", model = ""] = process.argv.slice(2);
const proxy = await startProxy(upstream, { budget: 8000 });
const client = new Anthropic({ baseURL: proxy.url });
console.log(await client.messages.stream({ model, max_tokens: 1000, messages: history }).finalText());
