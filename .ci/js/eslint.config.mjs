import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/.venv*/", "build/", "dist/", "runs/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["pcgc/**"], languageOptions: { globals: { ...globals.browser, ...globals.worker } } },
  { files: ["scripts/**", "tests/**"], languageOptions: { globals: globals.node } },
];
