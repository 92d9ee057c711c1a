import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach } from "node:test";

const { PATH, PLEAT_PROGRAM } = process.env;

/** A folder for one test. */
export let home = "";

// Keep the user's settings and store away from pleat.
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "pleat-"));
  process.env = { PATH, PLEAT_PROGRAM, REAL: PLEAT_PROGRAM, HOME: home };
});
afterEach(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));

/**
 * Puts a shell script in pleat's place. The real one is "$REAL".
 * @param {string} script
 */
export function replaceProgram(script) {
  process.env.PLEAT_PROGRAM = join(home, "program");
  writeFileSync(process.env.PLEAT_PROGRAM, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}
