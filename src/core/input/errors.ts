import { formatPath, KubewireError, type Key } from "kubewire/runtime";

/** Where something is in the user's input. As text it reads `crds.yaml:12`. */
export class Position {
  /** A file's name, or a description of another source, such as `<stdin>`. */
  readonly file: string;
  /** Counted from 1. Undefined for a whole file, and for a source without lines. */
  readonly line: number | undefined;

  constructor(file: string, line?: number) {
    this.file = file;
    this.line = line;
  }

  /** The file, and the line after a colon if there is one. */
  toString(): string {
    return this.line === undefined ? this.file : `${this.file}:${this.line}`;
  }
}

/**
 * - `unreadable`: the file cannot be opened.
 * - `encoding`: its bytes are not text.
 * - `limit`: it is too large, or nested too deep.
 * - `syntax`: it is not YAML that JSON can hold.
 * - `template`: it holds a `{{ … }}` that a template engine was meant to fill in.
 * - `invalid`: it parses, but a value is missing or wrong.
 */
export type InputErrorCode = "unreadable" | "encoding" | "limit" | "syntax" | "template" | "invalid";

/** A fault in a user's file. The message joins the position, the path and the reason. */
export class InputError extends KubewireError {
  override name = "InputError";
  /** What sort of fault it is. */
  readonly code: InputErrorCode;
  /** A file's name, or a description of another source, such as `<stdin>`. */
  readonly file: string;
  /** Counted from 1. Undefined where the fault is in the whole file. */
  readonly line: number | undefined;
  /** The steps from the document to the value at fault. Undefined where the fault is not in one value. */
  readonly keys: Key[] | undefined;
  /** The message without the position and the path. */
  readonly reason: string;

  constructor(code: InputErrorCode, position: Position, reason: string, keys?: Key[]) {
    const path = keys ? `${formatPath(keys) || "the document"}: ` : "";
    super(`${position}: ${path}${reason}`);
    this.code = code;
    this.file = position.file;
    this.line = position.line;
    this.keys = keys;
    this.reason = reason;
  }
}
