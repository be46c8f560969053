// Finds the manifests among all else that a repository keeps in YAML and JSON.
import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { KubewireError } from "kubewire/runtime";
import { InputError, Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";
import { isCrd } from "../definitions/read-crds.js";
import { parseDocuments, textOf } from "../yaml/documents.js";
import { manifestsIn } from "../yaml/manifests.js";
import { filesOf, nameOf, readSource, type FoundFile } from "./files.js";
import { isKustomization, markRewrittenNames, patchFinder } from "./kustomize.js";

/** What one file, URL or standard input holds. */
export interface InputFile {
  /** What messages call it. */
  name: string;
  /** Whether the user named the file itself, and not a folder above it. */
  isNamed: boolean;
  /** The objects in the documents that could be read. */
  manifests: Manifest[];
  /** Why the file, or some of its documents, could not be read. */
  failures: InputError[];
  /** Why the file is not to be checked. A file that the user named never has this. */
  passedOver?: string | undefined;
}

/** Whether a path is in a chart's `templates` folder. The chart may be above the folder that the user named. */
function isInChartTemplates(path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  return (basename(path) === "templates" && existsSync(join(parent, "Chart.yaml"))) || isInChartTemplates(parent);
}

function reasonToPassOver({ name, manifests, failures }: InputFile, text: string): string | undefined {
  // Charts keep CRDs among their templates, and a CRD's descriptions may hold braces.
  const isPlainCrd = failures.length === 0 && manifests.every(({ value }) => isCrd(value));
  if (!isPlainCrd && text.includes("{{") && isInChartTemplates(resolve(name))) return "it is a Helm chart's template";
  if (failures.length > 0 && !/^[^\w\n]*(apiVersion|kind)\b|"apiVersion"/m.test(text))
    return "it does not parse, and has no apiVersion or kind";
  if (isKustomization(name) && failures.length === 0) return "it is a kustomization";
  return failures.length + manifests.length === 0 ? "it is empty" : undefined;
}

async function read({ path, isSpecial }: FoundFile, isNamed: boolean): Promise<InputFile> {
  const name = nameOf(path);
  const file: InputFile = { name, isNamed, manifests: [], failures: [] };
  if (isSpecial) return { ...file, passedOver: "it is a pipe, a socket or a device" };
  try {
    const text = textOf(await readSource(path), name);
    const documents = parseDocuments(text, name, (error) => file.failures.push(error));
    file.manifests = manifestsIn(documents, name);
    if (!isNamed) file.passedOver = reasonToPassOver(file, text);
  } catch (error) {
    if (!(error instanceof KubewireError || (error instanceof Error && "syscall" in error))) throw error;
    file.failures.push(
      error instanceof InputError ? error : new InputError("unreadable", new Position(name), error.message),
    );
  }
  return file;
}

/** A glob matches at any depth, and a folder stands for all that is in it. */
function excluder(globs: string[]): (path: string) => boolean {
  const patterns = globs
    .map((glob) => glob.replace(/^\.\/|\/$/g, ""))
    .flatMap((glob) => [glob, `**/${glob}`, `**/${glob}/**`]);
  const matches = picomatch(patterns, { dot: true });
  return (path) => matches(relative(".", path).replace(/^(\.\.\W)+/, ""));
}

/** Reads files, folders, URLs and `-`. A file that cannot be read stops no other. `exclude` holds globs. */
export async function readRepository(sources: string[], exclude: string[] = []): Promise<InputFile[]> {
  const isExcluded = excluder(exclude);
  const byPath = new Map<string, InputFile>();
  for (const source of new Set(sources)) {
    const files = new Map<string, InputFile>();
    for (const found of filesOf(source))
      if (!isExcluded(found.path)) files.set(found.path, await read(found, found.path === source));
    const whyPatch = patchFinder([...files.values()], source);
    for (const [path, file] of files) {
      if (!file.isNamed) file.passedOver ??= whyPatch(path);
      if (file.isNamed || !byPath.has(path)) byPath.set(path, file);
    }
  }
  const files = [...byPath.values()];
  markRewrittenNames(files);
  return files.map((file) => (file.passedOver ? { ...file, manifests: [], failures: [] } : file));
}
