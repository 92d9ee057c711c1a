// Prints one line about a report of pleat sim --agent, and fails unless the
// report meets an expectation: node expect.js NAME REPORT EXPECTATION
const [name, file, expectation] = process.argv.slice(2);
const text = require("fs").readFileSync(file, "utf8");
if (!text) {
  console.log(`FAIL ${name}: no report`);
  process.exit(1);
}
const report = JSON.parse(text);
const { run } = report;
const having = (status) => new Set(report.results.filter((r) => r.status == status).map((r) => r.invariant));
const failed = having("fail");
const met = new Function("run", "failed", "passed", `return ${expectation}`)(run, failed, having("pass"));
console.log(
  `${met ? "ok  " : "FAIL"} ${name}: ${run.parts_read}/${run.parts} parts, ${run.refolds ?? 0} refolds, ${run.summaries} summaries (${run.notes ?? 0} in context),`,
  `peak ${report.peak_tokens} tokens, amplification ${report.cache_amplification.toFixed(1)},`,
  `overflows: ${run.overflows.join(" ") || "none"}, exit ${run.exit_status}, failed: ${[...failed].join(" ") || "none"}`,
);
if (!met) {
  console.log(`     expected ${expectation}`);
  process.exit(1);
}
