import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommendedTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: { "no-undef": "off" }, // It does not know Node's globals, and tsc does.
  },
  // The runner awaits each test.
  { files: ["node/test/*"], rules: { "@typescript-eslint/no-floating-promises": "off" } },
  // tsc reads index.d.ts in place of index.js.
  { files: ["eslint.config.js", "node/src/index.js"], ...typescript.configs.disableTypeChecked },
];
