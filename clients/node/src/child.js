/** @import { Socket } from "node:net" */
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { ProcessError } from "./errors.js";

const stopMilliseconds = 10_000;
const keptLogCharacters = 4000;

/** Returns $PLEAT_PROGRAM, or the program that came in the package, or else a name to look up on the path. */
function findProgram() {
  const name = process.platform === "win32" ? "pleat.exe" : "pleat";
  const carried = fileURLToPath(new URL(`../bin/${name}`, import.meta.url));
  return process.env.PLEAT_PROGRAM || (existsSync(carried) ? carried : name);
}

/**
 * Spells the values that are set as flags. With "=", none can pass for a flag itself.
 * @param {Record<string, string | number | undefined>} values
 */
export function flags(values) {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name.replaceAll("_", "-")}=${String(value)}`],
  );
}

/** A pleat process that ends when its input does, and so however this process ends. */
export class Child {
  #process;
  /** @type {{ resolve(line: string): void, reject(error: Error): void }[]} */
  #waiting = [];
  /** @type {Promise<unknown>} */
  #lastAnswer = Promise.resolve();
  #partialLine = "";
  #log = "";
  #closed = false;
  #reported = false;
  /** @type {ProcessError | undefined} */
  #failure;
  /** @type {Promise<void>} */
  #ended;

  /** @param {readonly string[]} args */
  constructor(args) {
    const program = findProgram();
    // Ctrl-C is for this process, which may well survive it, so the child leaves its group.
    const child = spawn(program, args, { detached: true, windowsHide: true });
    this.#process = child;
    child.stdin.on("error", () => undefined); // The process's end gives the cause.
    child.stdout.setEncoding("utf8").on("data", this.#read.bind(this));
    child.stderr.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      this.#log = (this.#log + text).slice(-keptLogCharacters);
      process.stderr.write(text);
    });
    child.on("error", (error) => {
      const advice = "Install the package for this platform, put pleat on the path, or set PLEAT_PROGRAM";
      this.#failure ??= new ProcessError(`cannot run ${program}: ${error.message}. ${advice}`);
    });
    this.#ended = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        this.#end(code ?? signal ?? undefined);
        resolve();
      });
    });
    this.#keepAliveIfAwaited();
  }

  /**
   * Writes a request, and returns its line of output.
   * @returns {Promise<string>}
   */
  async exchange(request = "") {
    this.check();
    /** @type {Promise<string>} */
    const answer = new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
    this.#lastAnswer = answer;
    this.#keepAliveIfAwaited();
    this.#process.stdin.write(request);
    return answer;
  }

  /** Throws a ProcessError unless the process is running. */
  check() {
    if (this.#failure) {
      this.#reported = true;
      throw this.#failure;
    }
    if (this.#closed) {
      throw new ProcessError("pleat was closed");
    }
  }

  /** Stops the process, and rejects if it failed and no call has said so. */
  async close() {
    this.#closed = true;
    this.#keepAliveIfAwaited();
    this.#process.stdin.end();
    await Promise.allSettled([this.#lastAnswer]);
    const timer = setTimeout(() => this.#process.kill("SIGKILL"), stopMilliseconds);
    await this.#ended;
    clearTimeout(timer);
    if (this.#failure?.status !== 0 && !this.#reported) {
      this.check();
    }
  }

  /**
   * Unlike readline, it does not take what a dying process had written of a line for a whole one.
   * @param {string} text
   */
  #read(text) {
    const lines = text.split("\n");
    const rest = lines.pop() ?? "";
    for (const line of lines) {
      this.#waiting.shift()?.resolve(this.#partialLine + line);
      this.#partialLine = "";
    }
    this.#partialLine += rest;
    this.#keepAliveIfAwaited();
  }

  /** @param {number | string | undefined} status */
  #end(status) {
    const summary = `pleat ${this.#closed ? "was closed and " : ""}ended with status ${String(status)}`;
    this.#failure ??= new ProcessError(`${summary}\n${this.#log}`.trimEnd(), status);
    if (this.#waiting.length === 0 && !this.#closed) {
      process.emitWarning(this.#failure);
    }
    for (const call of this.#waiting.splice(0)) {
      this.#reported = true;
      call.reject(this.#failure);
    }
  }

  #keepAliveIfAwaited() {
    const { stdin, stdout, stderr } = this.#process;
    // A closed pipe would gather a listener for each call.
    const pipes = /** @type {Socket[]} */ ([stdin, stdout, stderr]).filter((pipe) => !pipe.destroyed);
    for (const handle of [this.#process, ...pipes]) {
      if (this.#closed || this.#waiting.length > 0) {
        handle.ref();
      } else {
        handle.unref();
      }
    }
  }
}
