import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["src/**"] })),
  { files: ["src/**/*.{ts,tsx}"], languageOptions: { parserOptions: { projectService: true } } },
];
