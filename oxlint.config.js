/**
 * The layers of `src/`, one for each folder, lowest first. `uses` lists the layers that a layer may import besides
 * `core`. A layer without `node: true` also runs in browsers, so it may not import Node's built-in modules.
 */
export const layers = {
  // What generated codecs call: the wire format, JSON, errors and exact integers
  runtime: { uses: [] },
  // Logic without I/O that several layers share
  core: { uses: [] },
  // `select`: decoding only some fields
  select: { uses: [] },
  // kubewire/yaml: YAML as kubectl reads and writes it
  yaml: { uses: [] },
  // Node's side of the network: dialing, connection pools, WebSockets and downloads
  net: { uses: [], node: true },
  // A CRD as data: its versions, its schemas, and the checks that they are structural
  definitions: { uses: [] },
  // kubewire/schema: pruning, defaulting, validation and CEL
  schema: { uses: ["definitions"] },
  // kubewire/crd: from a schema library's types to a CRD
  crd: { uses: ["definitions", "schema"] },
  // kubewire/client
  client: { uses: ["select", "yaml", "net"], node: true },
  // kubewire/informer: the cache, the work queue, and helpers for finalizers, owners and conditions
  informer: { uses: ["client"] },
  // kubewire/webhook: admission and conversion reviews
  webhook: { uses: ["definitions"], node: true },
  // kubewire/controller: the manager
  controller: { uses: ["select", "client", "informer", "webhook"], node: true },
  // From upstream's files or CRDs to TypeScript modules
  generator: { uses: ["net", "definitions"], node: true },
  // Reading users' files, URLs and a cluster's CRDs
  inputs: { uses: ["yaml", "net", "definitions", "client"], node: true },
  // kubewire/testing: a real etcd and kube-apiserver, and an operator on them
  testing: { uses: ["client", "informer", "webhook", "controller", "inputs"], node: true },
  // The command line: flags and printing
  cli: { uses: ["yaml", "definitions", "schema", "generator", "inputs"], node: true },
};

const refuse = (patterns) => ({
  "no-restricted-imports": ["error", { patterns: patterns.map((regex) => ({ regex })) }],
});

function rulesOfLayer(name, { uses, node }) {
  const names = Object.keys(layers);
  // The runtime is never among the allowed: it must be imported as kubewire/runtime, so that there is one copy of it.
  const allowed = name === "runtime" ? [name] : [name, "core", ...uses];
  const otherLayers = `^(\\.\\./)+(${names.filter((other) => !allowed.includes(other)).join("|")})/`;
  const entryPoints = `^kubewire(/(${names.filter((other) => other !== "runtime").join("|")}))?$`;
  return refuse([otherLayers, name === "runtime" ? "^kubewire" : entryPoints, ...(node ? [] : ["^node:"])]);
}

export default {
  plugins: ["typescript", "unicorn", "oxc", "import", "vitest"],
  categories: { correctness: "error" },
  ignorePatterns: ["out", "dist", ".cache", "**/generated"],
  rules: {
    eqeqeq: ["error", "always", { null: "ignore" }],
    "no-eval": "error",
    "no-new-func": "error",
    "prefer-const": "error",
    "import/no-cycle": ["error", { ignoreTypes: false }],
    "typescript/no-explicit-any": "error",
    "typescript/explicit-function-return-type": ["error", { allowExpressions: true }],
    "vitest/no-focused-tests": "error",
    "vitest/no-conditional-expect": "off",
    "vitest/no-standalone-expect": "off",
    "vitest/require-mock-type-parameters": "off",
    "vitest/valid-expect": ["error", { maxArgs: 2 }],
    "vitest/expect-expect": ["error", { assertFunctionNames: ["expect*", "assert*", "fc.assert"] }],
  },
  overrides: [
    {
      files: ["test/**"],
      rules: { "typescript/no-explicit-any": "off", "typescript/explicit-function-return-type": "off" },
    },
    // `no-cycle` does not follow `typeof import("…")`, and this rule refuses that form.
    { files: ["src/**"], rules: { "typescript/consistent-type-imports": "error" } },
    ...Object.entries(layers).map(([name, layer]) => ({ files: [`src/${name}/**`], rules: rulesOfLayer(name, layer) })),
    // Of the runtime's files, the root may import only types.ts directly.
    { files: ["src/index.ts"], rules: refuse(["^\\./runtime/([^t]|te|tr)"]) },
  ],
};
