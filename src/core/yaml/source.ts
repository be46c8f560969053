import { KubewireError } from "kubewire/runtime";

/** A file's text, which can turn an offset into a line. */
export class Source {
  readonly text: string;
  readonly fileName: string;
  #lineStarts: number[] | undefined;

  constructor(text: string, fileName: string) {
    this.text = text;
    this.fileName = fileName;
  }

  /** Lines count from 1. */
  lineAt(offset: number): number {
    const starts = (this.#lineStarts ??= Array.from(
      this.text.matchAll(/\r\n?|\n/g),
      (end) => end.index + end[0].length,
    ));
    let low = 0;
    for (let high = starts.length; low < high;) {
      const middle = (low + high) >> 1;
      if (starts[middle]! <= offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  }

  fail(offset: number, reason: string): never {
    throw new YamlError(this, this.lineAt(offset), reason);
  }
}

/** The input is not YAML that can be turned into JSON. The message never quotes it, since it may hold credentials. */
export class YamlError extends KubewireError {
  readonly line: number;
  readonly #source: Source;

  constructor(source: Source, line: number, reason: string) {
    super(`${source.fileName}:${line}: ${reason}`);
    this.line = line;
    this.#source = source;
  }

  get text(): string {
    return this.#source.text;
  }
}

/** The largest input, in bytes; for text, in UTF-16 units. */
export const maxInputSize: number = 32 * 1024 * 1024;

export const tooLarge: string = "larger than the limit of 32 MiB";

/** How deep mappings and sequences may nest, aliases included. */
export const maxNesting: number = 200;

export const nestedTooDeep: string = `nested deeper than the limit of ${maxNesting} levels`;

/** How many values the aliases of one input may stand for. Their text may add up to `maxInputSize`. */
export const maxAliasedValues: number = 1_000_000;

export const tooManyAliases: string = "aliases expand past the limit of 1,000,000 values or 32 MiB of text";
