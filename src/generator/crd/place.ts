import { isRecord, typeName, type Fields } from "../../runtime/objects.js";
import { formatPath } from "../../runtime/path.js";
import type { Key } from "../../schema/types.js";
import { GeneratorError } from "../error.js";

/** One object from the user's input. */
export interface Manifest {
  value: unknown;
  /** Names the file and line of a path in the object, such as `crds.yaml:12`. */
  locate(keys: Key[]): string;
}

/** A value in a manifest that knows where it is, so that a complaint about it can say so. */
export class Place {
  readonly value: unknown;
  readonly #manifest: Manifest;
  readonly #parent: Place | undefined;
  readonly #key: Key;

  constructor(manifest: Manifest, value: unknown = manifest.value, parent?: Place, key: Key = "") {
    this.value = value;
    this.#manifest = manifest;
    this.#parent = parent;
    this.#key = key;
  }

  get #keys(): Key[] {
    return this.#parent ? [...this.#parent.#keys, this.#key] : [];
  }

  /** As in Go, null is the same as absent. */
  get isSet(): boolean {
    return this.value !== null;
  }

  at(key: Key): Place {
    const holder = typeof key === "number" ? (this.value as Fields) : this.fields();
    return new Place(this.#manifest, Object.hasOwn(holder, key) ? holder[key] : null, this, key);
  }

  fail(reason: string): never {
    throw new GeneratorError(`${this.#manifest.locate(this.#keys)}: ${formatPath(this.#keys)}: ${reason}`);
  }

  #expect(expected: string): never {
    this.fail(this.isSet ? `must be ${expected}, not ${typeName(this.value)}` : "is required");
  }

  fields(): Fields {
    return isRecord(this.value) ? this.value : this.isSet ? this.#expect("an object") : {};
  }

  items(): Place[] {
    if (Array.isArray(this.value)) return this.value.map((_, index) => this.at(index));
    return this.isSet ? this.#expect("a list") : [];
  }

  text(): string {
    if (typeof this.value === "string") return this.value;
    return this.#expect(typeof this.value === "boolean" ? "a string (quote words such as yes, n and on)" : "a string");
  }

  number(): number {
    return typeof this.value === "number" ? this.value : this.#expect("a number");
  }

  flag(): boolean {
    return typeof this.value === "boolean" ? this.value : this.isSet && this.#expect("true or false");
  }

  /** A string that passes a test. */
  name(isValid: (text: string) => boolean, expected: string): string {
    const text = this.text();
    if (isValid(text)) return text;
    this.fail(
      text.includes("{{") ? unrenderedTemplate : `must be ${expected}, not ${JSON.stringify(text.slice(0, 80))}`,
    );
  }

  oneOf<T extends string>(...choices: T[]): T {
    return this.name((text) => choices.includes(text as T), `one of ${choices.join(", ")}`) as T;
  }
}

export const unrenderedTemplate =
  'this is an unrendered Helm template; render it first, as with "helm template --include-crds"';
