import { isRecord, typeName, type Fields, type Key } from "kubewire/runtime";

/** Throws the reader's own error about the value at a path. */
export type Complain = (keys: Key[], problem: string) => never;

export const unrenderedTemplate =
  'this is an unrendered Helm template; render it first, as with "helm template --include-crds"';

/** A value in a user's document that knows where it is, read with type checks. Only `name` ever quotes the value. */
export class Place {
  readonly value: unknown;
  readonly #complain: Complain;

  constructor(value: unknown, complain: Complain) {
    this.value = value ?? null;
    this.#complain = complain;
  }

  /** As in Go, null is the same as absent. */
  get isSet(): boolean {
    return this.value !== null;
  }

  at(key: Key): Place {
    const holder = typeof key === "number" ? (this.value as Fields) : this.fields();
    const value = Object.hasOwn(holder, key) ? holder[key] : null;
    return new Place(value, (keys, problem) => this.#complain([key, ...keys], problem));
  }

  fail(problem: string): never {
    return this.#complain([], problem);
  }

  #expect(expected: string): never {
    this.fail(this.isSet ? `must be ${expected}, not ${typeName(this.value)}` : "is required");
  }

  fields(): Fields {
    return isRecord(this.value) ? this.value : this.isSet ? this.#expect("a mapping") : {};
  }

  items(): Place[] {
    if (Array.isArray(this.value)) return this.value.map((_, index) => this.at(index));
    return this.isSet ? this.#expect("a list") : [];
  }

  text(): string {
    if (typeof this.value === "string") return this.value;
    return this.#expect(typeof this.value === "boolean" ? "a string (quote words such as yes, n and on)" : "a string");
  }

  /** An empty string is the same as none. */
  optionalText(): string | undefined {
    return (this.isSet && this.text()) || undefined;
  }

  /** Those of an object's optional strings that it has. */
  texts<Name extends string>(...names: Name[]): { [Key in Name]?: string } {
    const entries = names.map((name) => [name, this.at(name).optionalText()]);
    return Object.fromEntries(entries.filter(([, text]) => text));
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
