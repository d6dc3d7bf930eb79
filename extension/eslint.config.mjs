import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "lib", "build.mjs"] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    rules: {
      // Users' text stays text: nothing may be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Build nodes with html() and svg() from widgets/common.",
        })),
      ],
    },
  },
);
