// Bundles the operator and all its dependencies into one file.
import { build } from "esbuild";

await build({
  entryPoints: ["main.ts"],
  outfile: "dist/operator.mjs",
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  // Some dependencies are CommonJS and call `require`, which an ES module does not have.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
});
