/** @import * as Api from "./index.js" */
/** @typedef {{ code: string, message: string, needed?: number, fixed?: number, budget?: number }} Failure */

export class PleatError extends Error {
  /** @override */
  name = "PleatError";
}

/** @implements {Api.ProcessError} */
export class ProcessError extends PleatError {
  /** @override */
  name = "ProcessError";

  /**
   * @param {string} message
   * @param {number | string} [status]
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @implements {Api.RequestError} */
export class RequestError extends PleatError {
  /** @override */
  name = "RequestError";

  /** @param {Failure} failure */
  constructor(failure) {
    super(failure.message);
    this.code = failure.code;
  }
}

/** @implements {Api.TooLargeError} */
export class TooLargeError extends RequestError {
  /** @override */
  name = "TooLargeError";

  /** @param {Failure} failure */
  constructor(failure) {
    super(failure);
    this.needed = failure.needed;
    this.fixed = failure.fixed;
    this.budget = failure.budget;
  }
}
