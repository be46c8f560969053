import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CustomKind } from "kubewire/schema";
import { expandSources } from "../../src/inputs/files.js";
import { readDefinitions } from "../../src/definitions/read-crds.js";
import { factsOf } from "../../src/definitions/facts.js";
import { parseManifests } from "../../src/yaml/manifests.js";
import { crdModel } from "../../src/generator/crd/model.js";
import { emit } from "../../src/generator/emit/index.js";
import { writeOutput } from "../../src/generator/write.js";
import { jsonKind, stringifyJson } from "kubewire/runtime";
import type { SharedCluster } from "../support/shared-cluster.js";
import { run, runCli } from "../support/run.js";

export const object = (properties: object, more: object = {}) => ({ type: "object", properties, ...more });
export const list = (items: object, more: object = {}) => ({ type: "array", items, ...more });
export const string = { type: "string" };
export const integer = { type: "integer" };
export const open = { "x-kubernetes-preserve-unknown-fields": true };

export const version = (name: string, root: object, more: object = {}) => ({
  name,
  served: true,
  storage: name === "v1",
  schema: { openAPIV3Schema: root },
  ...more,
});

/** A CRD whose only version, unless `versions` is given, has `spec` as the schema of its spec. */
export function crd(spec: object, { group = "example.com", kind = "Widget", ...more }: any = {}): any {
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions: [version("v1", object({ spec }))], ...more },
  };
}

export const definitionsIn = (text: string) => readDefinitions(parseManifests(Buffer.from(text), "in.yaml"));

export const emitted = (text: string) => emit(crdModel(definitionsIn(text)));

/** The kinds of some CRDs, made without writing a module. */
export const kindsOf = (...crds: object[]) =>
  definitionsIn(stringifyJson(crds)).flatMap((definition) =>
    definition.versions.map(
      (each) => jsonKind(factsOf(definition, each)) as CustomKind<any> & ReturnType<typeof factsOf>,
    ),
  );

/** Every object in the files under a folder. */
export const objectsUnder = (...folders: string[]): any[] =>
  expandSources(folders).flatMap((file) => parseManifests(readFileSync(file), file).map(({ value }) => value));

export function generateInto(folder: string, ...crds: object[]) {
  writeOutput(folder, emitted(stringifyJson(crds)));
  return folder;
}

export const filesIn = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => [relative(folder, path), readFileSync(path, "utf8")]),
  );

export async function kubewire(args: string[], input?: string, env?: Record<string, string>) {
  const { code, stdout, stderr } = await runCli(args, { input, env });
  return { code, stdout, stderr };
}

/** What the compiler says of a folder of generated modules and a program that uses them; empty if all is well. */
export async function compilerErrors(folder: string, program = "export {};") {
  writeFileSync(join(folder, "program.ts"), program);
  const config = { extends: resolve("tsconfig.json"), compilerOptions: { noUnusedLocals: false }, include: ["."] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
  const { code, stdout, stderr } = await run(resolve("node_modules/.bin/tsc"), ["-p", folder]);
  return code === 0 ? "" : `${code}: ${stdout}${stderr}`;
}

export async function post(cluster: SharedCluster, path: string, body: unknown) {
  const headers = { "content-type": "application/json" };
  const reply = await cluster.request(path, { method: "POST", headers, body: stringifyJson(body) });
  return { status: reply.status, text: reply.body.toString() };
}

export const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** Installs CRDs without their conversion webhooks, so that the server dials nothing. */
export async function install(cluster: SharedCluster, crds: any[]) {
  for (const each of crds) {
    const { status, text } = await post(cluster, crdsPath, { ...each, spec: { ...each.spec, conversion: undefined } });
    if (status !== 201) throw new Error(`${each.metadata.name}: ${text.slice(0, 2000)}`);
  }
  for (const { spec } of crds) {
    const path = `/apis/${spec.group}/${spec.versions.find((each: any) => each.served).name}/${spec.names.plural}`;
    while ((await cluster.request(path)).status !== 200) await sleep(100);
  }
}

/** Writes files into a folder, and gives a function that names paths in it. */
export function withFiles(folder: string, files: Record<string, string | Uint8Array> = {}) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return (name = "") => join(folder, name);
}
