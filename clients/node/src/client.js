/** @import * as Api from "./index.js" */
/** @import { Failure } from "./errors.js" */
import { Child, flags } from "./child.js";
import { RequestError, TooLargeError } from "./errors.js";

// The most that pleat allows. The default guards against a stranger's input, and this is the caller's own.
const maxLineMB = 1024;

/** @type {typeof Api.startClient} */
export function startClient({ args = [], ...options } = {}) {
  const child = new Child(["stdio", ...flags({ max_line_mb: maxLineMB, ...options }), ...args]);

  /**
   * @template Result
   * @param {string} op
   * @param {object} keys
   * @returns {Promise<Result>}
   */
  async function request(op, keys) {
    /** @type {unknown} */
    const parsed = JSON.parse(await child.exchange(JSON.stringify({ ...keys, op }) + "\n"));
    const { result, error } = /** @type {{ result: Result, error?: Failure }} */ (parsed);
    if (error) {
      throw error.code === "too_large" ? new TooLargeError(error) : new RequestError(error);
    }
    return result;
  }

  /** @type {(op: string, keys: object) => Promise<void>} */
  async function perform(op, keys) {
    await request(op, keys);
  }

  /** @type {<List>(op: string, keys: object, name: string) => Promise<List>} */
  async function list(op, keys, name) {
    /** @type {Record<string, unknown>} */
    const result = await request(op, keys);
    return /** @type {never} */ (result[name]);
  }

  return {
    fold: (messages, options) => request("fold", { ...options, messages }),
    append: (conversation, messages) => perform("append", { conversation, messages }),
    view: (conversation, options) => request("view", { ...options, conversation }),
    usage: ({ view }, usage) => perform("usage", { ...usage, view }),
    overflow: ({ view }, stated) => perform("overflow", { ...stated, view }),
    search: (query, options) => list("search", { ...options, query }, "hits"),
    expand: (handle, options) => request("expand", { ...options, handle }),
    tools: (format) => list("tools", { format }, "tools"),
    call: ({ handle }, name, args, options) => request("call", { ...options, handle, name, arguments: args }),
    forget: (conversation) => perform("forget", { conversation }),
    close: () => child.close(),
    [Symbol.asyncDispose]: () => child.close(),
  };
}
