// .ci/clients installs the tools, and runs them on this folder too.
const js = require("@eslint/js");

module.exports = [
  js.configs.recommended,
  {
    files: ["*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      // The scripts share one scope. tsc sees all of it, and ESLint one file at a time.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      eqeqeq: "error",
      "prefer-const": "error",
      strict: ["error", "global"],
    },
  },
];
