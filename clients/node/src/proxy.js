/** @import * as Api from "./index.js" */
import { Child, flags } from "./child.js";

/** @type {typeof Api.startProxy} */
export async function startProxy(upstream, { args = [], ...options } = {}) {
  const own = { listen: "127.0.0.1:0", drain: "5s", log_level: "warn" };
  const child = new Child(["proxy", "--child", ...flags({ ...own, upstream, ...options }), ...args]);
  const url = await child.exchange();
  return {
    get url() {
      child.check();
      return url;
    },
    close: () => child.close(),
    [Symbol.asyncDispose]: () => child.close(),
  };
}
