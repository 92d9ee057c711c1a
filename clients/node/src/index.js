// index.d.ts declares these, and the other files are checked against it.
export { startClient } from "./client.js";
export { PleatError, ProcessError, RequestError, TooLargeError } from "./errors.js";
export { startProxy } from "./proxy.js";
