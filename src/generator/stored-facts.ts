import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Lock } from "./download/upstream.js";
import { GeneratorError } from "./error.js";
import type { ReleaseFacts } from "./model/kubernetes.js";
import { pinnedRelease } from "./pin.js";
import type { PackageFacts, SwaggerFacts } from "./read/facts.js";
import { writeOutput } from "./write.js";

// The project's own protos/ and swagger/ folders.

/** JSON with one field, verb list or definition per line, so that a new release reviews as a small diff. */
function format(value: unknown, indent = ""): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const inner = `${indent}  `;
  const parts = Object.entries(value).map(
    ([key, child]) => (isList ? "" : `${JSON.stringify(key)}: `) + format(child, inner),
  );
  const [open, close] = isList ? "[]" : "{}";
  const isFlat =
    indent.length > 2 &&
    Object.values(value).every((child) => typeof child !== "object" || ("number" in value && Array.isArray(child)));
  return isFlat || parts.length === 0
    ? `${open}${parts.join(", ")}${close}`
    : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}

function store(folder: string, values: Record<string, unknown>): void {
  const files = new Map(Object.entries(values).map(([name, value]) => [`${name}.json`, `${format(value)}\n`]));
  // Every JSON file in these folders is the generator's.
  writeOutput(folder, { files, signature: () => "" });
}

const load = <T>(folder: string, file: string): T => JSON.parse(readFileSync(join(folder, file), "utf8")) as T;

export const loadLock = (folder: string): Lock | undefined =>
  existsSync(join(folder, "lock.json")) ? load(folder, "lock.json") : undefined;

export function storePackages(folder: string, lock: Lock, packages: PackageFacts[]): void {
  store(folder, { lock, ...Object.fromEntries(packages.map((facts) => [facts.package, facts])) });
}

export function storeSwagger(folder: string, lock: Lock, facts: SwaggerFacts): void {
  store(folder, { lock, ...facts });
}

export function loadFacts(root: string, release: string): ReleaseFacts {
  const [protos, swagger] = ["protos", "swagger"].map((name) => {
    const locked = loadLock(join(root, name))?.release;
    if (locked !== release)
      throw new GeneratorError(`${name}/ is from ${locked}, not ${release}; run "npm run ${name}"`);
    return join(root, name);
  }) as [string, string];
  const packageFiles = readdirSync(protos)
    .filter((file) => /^k8s\..*\.json$/.test(file))
    .sort();
  return {
    release,
    packages: packageFiles.map((file) => load(protos, file)),
    swagger: { resources: load(swagger, "resources.json"), definitions: load(swagger, "definitions.json") },
  };
}

/** The facts behind kubewire's own modules, which the package ships. */
export const builtInFacts = (): ReleaseFacts =>
  loadFacts(dirname(createRequire(import.meta.url).resolve("kubewire/package.json")), pinnedRelease);
