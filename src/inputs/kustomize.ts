// What a repository's kustomizations say about its other files. Nothing is built here.
import { basename, dirname, relative, resolve, sep } from "node:path";
import { isRecord, type Fields } from "kubewire/runtime";
import { fieldsOf, type Manifest, type NameField } from "../core/input/manifests.js";
import { isDnsSubdomain } from "../core/objects/names.js";
import { parseDocuments } from "../yaml/documents.js";

/** A file with its objects. */
interface ParsedFile {
  name: string;
  manifests: Manifest[];
}

export const isKustomization = (file: string): boolean => /^kustomization\.ya?ml$/.test(basename(file));

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The absolute paths that a kustomization lists under some keys. */
function pathsUnder(keys: string[], { name, manifests }: ParsedFile): string[] {
  return keys
    .flatMap((key) => listOf(fieldsOf(manifests[0]?.value)[key]))
    .map((entry) => (isRecord(entry) ? entry["path"] : entry))
    .filter((path) => typeof path === "string")
    .map((path) => resolve(dirname(name), path));
}

/**
 * Makes a function that says why a file in a folder counts as a patch, if it does. A patch looks like a manifest with
 * fields missing, so one that no kustomization uses is known only by its name.
 */
export function patchFinder(files: ParsedFile[], folder: string): (file: string) => string | undefined {
  const kustomizations = files.filter(({ name }) => isKustomization(name));
  if (kustomizations.length === 0) return () => undefined;
  const listed = (...keys: string[]): Set<string> => new Set(kustomizations.flatMap((each) => pathsUnder(keys, each)));
  const patches = listed("patches", "patchesStrategicMerge", "patchesJson6902");
  const resources = listed("resources");
  return (file) => {
    if (patches.has(resolve(file))) return "a kustomization uses it as a patch";
    if (resources.has(resolve(file)) || !/(?<![a-z])patch(es)?(?![a-z])/i.test(relative(folder, file)))
      return undefined;
    return 'it has the word "patch" in its path, and no kustomization lists it under resources';
  };
}

/** Whether an inline JSON patch, or a replacement, sets a field of an object's metadata. */
function overwrites(settings: Fields, object: Fields, field: NameField): boolean {
  const { name } = fieldsOf(object["metadata"]);
  const selects = (target: unknown): boolean =>
    isRecord(target) && (target["kind"] ?? object["kind"]) === object["kind"] && (target["name"] ?? name) === name;
  const operations = [...listOf(settings["patches"]), ...listOf(settings["patchesJson6902"])]
    .map(fieldsOf)
    .filter(({ target, patch }) => selects(target) && typeof patch === "string")
    .flatMap(({ patch }) => listOf(parseDocuments(patch as string, "", () => {})[0]?.value));
  const replaced = listOf(settings["replacements"])
    .flatMap((replacement) => listOf(fieldsOf(replacement)["targets"]).map(fieldsOf))
    .filter(({ select }) => selects(select))
    .flatMap(({ fieldPaths = ["metadata.name"] }) => listOf(fieldPaths));
  return (
    operations.some((operation) => fieldsOf(operation)["path"] === `/metadata/${field}`) ||
    replaced.includes(`metadata.${field}`)
  );
}

/** `builders` are the settings of every kustomization that builds the object, the nearest first. */
function rewrittenFields(object: Fields, builders: Fields[]): NameField[] {
  const nearest = (key: string): unknown => builders.find((settings) => settings[key])?.[key] ?? "";
  const { name } = fieldsOf(object["metadata"]);
  // A component that nothing here uses gets its namespace from a kustomization that we have not seen.
  const setsNamespace = Boolean(nearest("namespace")) || builders.at(-1)?.["kind"] === "Component";
  const isCompleted =
    !isDnsSubdomain(`${name}`) && isDnsSubdomain(`${nearest("namePrefix")}${name}${nearest("nameSuffix")}`);
  const fields: NameField[] = [];
  const isOverwritten = (field: NameField): boolean => builders.some((each) => overwrites(each, object, field));
  if ((setsNamespace && object["kind"] === "Namespace") || isCompleted || isOverwritten("name")) fields.push("name");
  if (setsNamespace || isOverwritten("namespace")) fields.push("namespace");
  return fields;
}

/** A kustomization, or a Flux Kustomization, which has no folder that others could include. */
interface Builder {
  settings: Fields;
  folder?: string;
}

const isFluxKustomization = ({ apiVersion, kind }: Fields): boolean =>
  kind === "Kustomization" && `${apiVersion}`.startsWith("kustomize.toolkit.fluxcd.io/");

/** The builders that include each file or folder directly, by its absolute path. */
function buildersByPath(files: ParsedFile[]): Map<string, Builder[]> {
  const byPath = new Map<string, Builder[]>();
  const add = (path: string, builder: Builder): unknown => byPath.set(path, [...(byPath.get(path) ?? []), builder]);
  for (const file of files.filter(({ name }) => isKustomization(name))) {
    const builder = { settings: fieldsOf(file.manifests[0]?.value), folder: resolve(dirname(file.name)) };
    for (const path of pathsUnder(["resources", "components", "bases"], file)) add(path, builder);
  }
  const folders = [...new Set(files.map(({ name }) => dirname(name)))].map((folder) => resolve(folder));
  for (const object of files.flatMap(({ manifests }) => manifests.map(({ value }) => fieldsOf(value)))) {
    const spec = fieldsOf(object["spec"]);
    if (!isFluxKustomization(object) || typeof spec["path"] !== "string") continue;
    // Flux's path starts at the repository's root, which may be above the folder that we read.
    const ending = sep + relative(sep, resolve(sep, spec["path"]));
    for (const folder of folders.filter((each) => each.endsWith(ending)))
      add(folder, { settings: { ...spec, namespace: spec["targetNamespace"] } });
  }
  return byPath;
}

/** Sets `rewritten` on each manifest whose name or namespace a kustomization replaces. */
export function markRewrittenNames(files: ParsedFile[]): void {
  const byPath = buildersByPath(files);
  if (byPath.size === 0) return;
  for (const { name, manifests } of files) {
    // Flux builds a folder without a kustomization from all of its files.
    const builders = new Set(byPath.get(resolve(name)) ?? byPath.get(resolve(dirname(name))));
    // A set's iterator also visits what the loop adds, and a cycle adds nothing new.
    for (const { folder } of builders) for (const above of byPath.get(folder ?? "") ?? []) builders.add(above);
    const settings = Array.from(builders, (builder) => builder.settings);
    for (const manifest of manifests) manifest.rewritten = rewrittenFields(fieldsOf(manifest.value), settings);
  }
}
