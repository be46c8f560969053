// Finds the manifests among all else that a repository keeps in YAML and JSON.
import { basename, dirname, relative, resolve } from "node:path";
import { isRecord, KubewireError, type Fields } from "kubewire/runtime";
import type { Manifest } from "../core/input/manifests.js";
import { textOf } from "../yaml/documents.js";
import { parseManifests } from "../yaml/manifests.js";
import { expandSources, readManifests, readTextInput } from "./files.js";
import picomatch from "picomatch";

export interface InputFile {
  name: string;
  /** Whether the user named the file itself, and not a folder above it. */
  isNamed: boolean;
  /** Empty for a file that is passed over. */
  manifests: Manifest[];
  failure?: KubewireError;
}

const isKustomization = (file: string): boolean => /^kustomization\.ya?ml$/.test(basename(file));

/** A file that does not parse matters only if it was meant as a manifest, and not as a template for one. */
async function readFound(file: string): Promise<Manifest[]> {
  const input = await readTextInput(file);
  try {
    return parseManifests(input, file);
  } catch (error) {
    const text = textOf(input, file);
    if (/^\W*(apiVersion|kind)\b/m.test(text) && !/^[^#"'\n]*\{[{%]/m.test(text)) throw error;
    return [];
  }
}

/** The files that the kustomizations list under some keys. */
function listedUnder(keys: string[], kustomizations: InputFile[]): Set<string> {
  const paths = kustomizations.flatMap(({ name, manifests }) =>
    keys
      .flatMap((key) => (manifests[0]?.value as Fields | undefined)?.[key] ?? [])
      .map((entry) => (isRecord(entry) ? entry["path"] : entry))
      .filter((path) => typeof path === "string")
      .map((path) => resolve(dirname(name), path)),
  );
  return new Set(paths);
}

/** A patch looks like a manifest with fields missing. One that is switched off is known only by its name. */
function withoutPatches(files: InputFile[], folder: string): InputFile[] {
  const kustomizations = files.filter(({ name }) => isKustomization(name));
  const patches = listedUnder(["patches", "patchesStrategicMerge", "patchesJson6902"], kustomizations);
  const resources = listedUnder(["resources"], kustomizations);
  const isPatch = (name: string): boolean =>
    patches.has(resolve(name)) ||
    (kustomizations.length > 0 &&
      !resources.has(resolve(name)) &&
      /(?<![a-z])patch(es)?(?![a-z])/i.test(relative(folder, name)));
  return files.map((file) => (isKustomization(file.name) || isPatch(file.name) ? { ...file, manifests: [] } : file));
}

async function read(name: string, isNamed: boolean): Promise<InputFile> {
  try {
    return { name, isNamed, manifests: await (isNamed ? readManifests : readFound)(name) };
  } catch (error) {
    if (!(error instanceof KubewireError)) throw error;
    return { name, isNamed, manifests: [], failure: error };
  }
}

/** Reads files, folders, URLs and `-`. A file that cannot be read stops no other. `exclude` holds globs. */
export async function readRepository(sources: string[], exclude: string[] = []): Promise<InputFile[]> {
  const globs = exclude
    .map((glob) => glob.replace(/^\.\/|\/$/g, ""))
    .flatMap((glob) => [glob, `**/${glob}`, `**/${glob}/**`]);
  const isExcluded = picomatch(globs, { dot: true });
  const byName = new Map<string, InputFile>();
  for (const source of new Set(sources)) {
    const names = expandSources([source]).filter((name) => !isExcluded(relative(".", name).replace(/^(\.\.\W)+/, "")));
    const files: InputFile[] = [];
    for (const name of names) files.push(await read(name, name === source));
    for (const file of names[0] === source ? files : withoutPatches(files, source))
      if (file.isNamed || !byName.has(file.name)) byName.set(file.name, file);
  }
  return [...byName.values()];
}
