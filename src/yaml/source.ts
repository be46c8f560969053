import { KubewireError } from "../runtime/errors.js";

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
    throw new YamlError(this.fileName, this.lineAt(offset), reason);
  }
}

/** The input is not YAML that can be turned into JSON. The message never quotes it, since it may hold credentials. */
export class YamlError extends KubewireError {
  readonly line: number;

  constructor(fileName: string, line: number, reason: string) {
    super(`${fileName}:${line}: ${reason}`);
    this.line = line;
  }
}
