import typescript from "typescript-eslint";

export default [
  { ignores: ["dist", "eslint.config.mjs"] },
  ...typescript.configs.recommendedTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } },
];
