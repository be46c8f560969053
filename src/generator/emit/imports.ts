import { posix } from "node:path";
import type { Resolve } from "../model/queries.js";
import type { Module } from "../model/types.js";
import { quote } from "./syntax.js";

/** Collects what one file uses, and prints its imports. Aliases start in lower case, so no declaration hides one. */
export class Imports {
  readonly #from: string;
  readonly #extension: string;
  readonly #ownModules: Set<string>;
  /** The names that are imported one by one, by specifier. */
  readonly #names = new Map<string, Set<string>>();
  readonly #namespaces = new Map<string, { alias: string; typeOnly: boolean }>();

  /** `from` is the importing file's path in the output. `ownModules` has the paths of the modules in the output. */
  constructor(from: string, extension: string, ownModules: Set<string>) {
    this.#ownModules = ownModules;
    this.#from = from;
    this.#extension = extension;
  }

  runtime(name: string): string {
    return this.named("kubewire/runtime", name);
  }

  /** Imports one name. For a file with hundreds of exports, that loads sooner than a namespace. */
  named(specifier: string, name: string): string {
    this.#names.set(specifier, (this.#names.get(specifier) ?? new Set<string>()).add(name));
    return name;
  }

  runtimeType(name: string): string {
    return `${this.#namespace("kubewire/runtime", "kubewire", true)}.${name}`;
  }

  /** How this file names another generated file, given without extension. */
  specifier(path: string): string {
    const relative = posix.relative(posix.dirname(`/${this.#from}`), `/${path}`);
    return `${relative.startsWith("../") ? "" : "./"}${relative}.${this.#extension}`;
  }

  /** The alias of another generated file, given without extension. */
  generated(path: string, typeOnly: boolean): string {
    return this.#namespace(this.specifier(path), path, typeOnly);
  }

  /** Whether a module is in the output, and not one of kubewire's own. */
  isOwn(path: string): boolean {
    return this.#ownModules.has(path);
  }

  /**
   * The alias of a module in the output, or else of kubewire's own module with that path. `file` names a file that
   * goes with the module, such as its codecs.
   */
  module(path: string, typeOnly: boolean, file: string = path): string {
    return this.isOwn(path) ? this.generated(file, typeOnly) : this.builtIn(file, typeOnly);
  }

  /** The alias of one of kubewire's own files. */
  builtIn(file: string, typeOnly: boolean): string {
    return this.#namespace(`kubewire/${file}`, file, typeOnly);
  }

  #namespace(specifier: string, name: string, typeOnly: boolean): string {
    const known = this.#namespaces.get(specifier);
    if (known) return known.alias;
    const camelCase = name.replace(/[^A-Za-z\d]+(.?)/g, (_, first: string) => first.toUpperCase());
    let alias = /^[a-z]/.test(camelCase) ? camelCase : `_${camelCase}`;
    while ([...this.#namespaces.values()].some((other) => other.alias === alias)) alias += "_";
    this.#namespaces.set(specifier, { alias, typeOnly });
    return alias;
  }

  toString(): string {
    const named = [...this.#names]
      .sort(([a], [b]) => (a < b ? 1 : -1))
      .map(([specifier, names]) => `import { ${[...names].sort().join(", ")} } from ${quote(specifier)};`);
    const lines = [...this.#namespaces]
      .sort(([a], [b]) => (a < b ? 1 : -1))
      .map(
        ([specifier, { alias, typeOnly }]) =>
          `import ${typeOnly ? "type " : ""}* as ${alias} from ${quote(specifier)};`,
      );
    return [...named, ...lines].join("\n");
  }
}

/** What the printers of one module's file share. */
export interface Context {
  module: Module;
  imports: Imports;
  resolve: Resolve;
  release?: string | undefined;
}

/** Where a module's protobuf codecs go. */
export const wirePath = (modulePath: string): string => `${modulePath}.wire`;
