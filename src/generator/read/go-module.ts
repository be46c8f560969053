// Finds the packages in a Go module's folder.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, posix, relative, resolve, sep } from "node:path";
import { GeneratorError } from "../error.js";
import { readText } from "../read-text.js";
import type { PackageFacts } from "./facts.js";
import { protoFileName, type GoSource } from "./go-packages.js";

export interface GoModule extends GoSource {
  /** The import path of the folder that was given. */
  name: string;
  /** The packages that have types marked `+genclient`, but no generated.proto. */
  withoutProtos: string[];
  /** The minor release of Kubernetes whose types it is built with, if its go.mod tells. */
  kubernetesMinor: number | undefined;
}

/** The module's name, if a module starts in this folder. */
function moduleAt(folder: string): string | undefined {
  const path = join(folder, "go.mod");
  if (!existsSync(path)) return undefined;
  const name = /^\s*module\s+"?([^\s"]+)/m.exec(readText(path))?.[1];
  if (!name) throw new GeneratorError(`${path} names no module`);
  return name;
}

/** The nearest folder with a go.mod, at or above `folder`. */
function rootOf(folder: string): string {
  for (let current = resolve(folder); ; current = dirname(current)) {
    if (moduleAt(current)) return current;
    if (current === dirname(current))
      throw new GeneratorError(`${folder} is not in a Go module: there is no go.mod in it or above it`);
  }
}

/** A `replace` line overrides a `require` line. Version 0.34 of a library belongs to Kubernetes 1.34. */
function kubernetesMinorOf(root: string): number | undefined {
  const text = readText(join(root, "go.mod"));
  const minor = (
    /=>\s*k8s\.io\/apimachinery v0\.(\d+)\./.exec(text) ?? /k8s\.io\/apimachinery v0\.(\d+)\./.exec(text)
  )?.[1];
  return Number(minor) || undefined;
}

/** The folders that Go's own `./...` skips. */
const skippedFolders = /^([._]|(vendor|testdata|node_modules)$)/;

/** Adds a folder and those below it, by import path. A repository may keep its API in a nested module. */
function addFolders(folder: string, importPath: string, folders: Map<string, string>): void {
  if (!folders.has(importPath)) folders.set(importPath, folder);
  for (const entry of readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (!entry.isDirectory() || skippedFolders.test(entry.name)) continue;
    const child = join(folder, entry.name);
    addFolders(child, moduleAt(child) ?? `${importPath}/${entry.name}`, folders);
  }
}

/** Generated files are large, and parsing is slow. Few of them declare a type, register one, or change how one is encoded. */
const isWorthParsing = (name: string, text: string): boolean =>
  !name.includes("generated") || /^type |\.AddKnownType|\) (Marshal\w*|Unmarshal|IsZero)\(/m.test(text);

/** The .pb.go file only repeats the .proto, and its marshallers would pass for hand-written ones. */
function filesIn(folder: string): Map<string, string> {
  const files = (existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [])
    .filter((entry) => !entry.isDirectory())
    .map(({ name }) => name)
    .filter((name) => name === protoFileName || (/^[^._].*\.go$/.test(name) && !/(_test|\.pb)\.go$/.test(name)))
    .sort()
    .map((name): [string, string] => [name, readText(join(folder, name))]);
  return new Map(
    files.filter(
      ([name, text]) => name === protoFileName || (isWorthParsing(name, text) && !/^\/\/go:build ignore$/m.test(text)),
    ),
  );
}

/** Reads the API packages in and below `folder`. They may use the rest of their module, its vendor folder, and `imported`. */
export function readGoModule(folder: string, imported: PackageFacts[]): GoModule {
  const root = rootOf(folder);
  const name = posix.join(moduleAt(root)!, ...relative(root, folder).split(sep));
  const folders = new Map<string, string>();
  addFolders(resolve(folder), name, folders);
  const given = [...folders];
  if (root !== resolve(folder)) addFolders(root, moduleAt(root)!, folders);

  function filesOf(importPath: string): Map<string, string> {
    // An import path is text from the module, and must not lead out of it.
    const isPlain = importPath.split("/").every((part) => /^\w[\w.~+-]*$/.test(part));
    const path = folders.get(importPath) ?? (isPlain ? join(root, "vendor", importPath) : undefined);
    return path ? filesIn(path) : new Map();
  }
  const hasProto = (path: string): boolean => existsSync(join(path, protoFileName));
  const hasClient = (importPath: string): boolean =>
    /\/v\d[^/]*$/.test(importPath) &&
    [...filesOf(importPath).values()].some((text) => /^\/\/ ?\+genclient$/m.test(text));
  return {
    name,
    importPaths: given.filter(([, path]) => hasProto(path)).map(([importPath]) => importPath),
    withoutProtos: given
      .filter(([importPath, path]) => !hasProto(path) && hasClient(importPath))
      .map(([importPath]) => importPath),
    kubernetesMinor: kubernetesMinorOf(root),
    filesOf,
    imported,
  };
}
