import { dirname, resolve } from "node:path";
import { isRecord, type Fields } from "../../runtime/objects.js";
import { ConfigError } from "../errors.js";

/** A mapping in a kubeconfig, read with type checks. Errors name the place and never the value. */
export class Section {
  readonly fields: Fields;
  readonly #file: string;
  readonly #prefix: string;

  constructor(value: unknown, file: string, path = "") {
    if (value != null && !isRecord(value))
      throw new ConfigError(`${file}: ${path || "a kubeconfig"} must be a mapping`);
    this.fields = value ?? {};
    this.#file = file;
    this.#prefix = path && `${path}.`;
  }

  fail(key: string, problem: string): never {
    throw new ConfigError(`${this.#file}: ${this.#prefix}${key} ${problem}`);
  }

  #read<T>(key: string, expected: string, fits: (value: unknown) => boolean): T | undefined {
    const value = this.fields[key] ?? undefined;
    return value === undefined || fits(value) ? (value as T | undefined) : this.fail(key, `must be ${expected}`);
  }

  text(key: string): string | undefined {
    return this.#read<string>(key, "a string", (value) => typeof value === "string") || undefined;
  }

  flag(key: string): boolean | undefined {
    return this.#read(key, "true or false", (value) => typeof value === "boolean");
  }

  texts(key: string): string[] {
    const fits = (value: unknown): boolean => Array.isArray(value) && value.every((item) => typeof item === "string");
    return this.#read(key, "a list of strings", fits) ?? [];
  }

  /** A file's name, relative to the kubeconfig that holds it. */
  path(key: string): string | undefined {
    const path = this.text(key);
    return path && resolve(dirname(this.#file), path);
  }

  base64(key: string): string | undefined {
    const data = this.text(key);
    return data && (Buffer.from(data, "base64").toString() || this.fail(key, "is not base64"));
  }

  section(key: string): Section {
    return new Section(this.fields[key], this.#file, this.#prefix + key);
  }

  sections(key: string): Section[] {
    const items = this.#read<unknown[]>(key, "a list", Array.isArray) ?? [];
    return items.map((item, index) => new Section(item, this.#file, `${this.#prefix}${key}[${index}]`));
  }
}
