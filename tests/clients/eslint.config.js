// For all the JavaScript and TypeScript in the repository. Run it from the root.

import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/.toolbay/"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  // The layer puts off loading with `require`, and CommonJS files have nothing else.
  { files: ["node-runtime/layer/**", "**/*.cjs"], rules: { "@typescript-eslint/no-require-imports": "off" } },
];
