import { formatPath, type Key } from "./path.js";

/** The base of every error that kubewire raises on purpose. */
export class KubewireError extends Error {
  override name = "KubewireError";
}

/** The bytes or text are not a well-formed object of the expected kind. */
export class DecodeError extends KubewireError {
  override name = "DecodeError";
  /** Where in the input the fault lies, in bytes, if that is known. */
  readonly offset: number | undefined;

  constructor(reason: string, offset?: number) {
    super(offset === undefined ? reason : `${reason} at offset ${offset}`);
    this.offset = offset;
  }
}

export type EncodeErrorCode = "invalid-value" | "unknown-field";

/** An object holds something that its kind cannot carry. */
export class EncodeError extends KubewireError {
  override name = "EncodeError";
  readonly code: EncodeErrorCode;
  /** The field at fault, such as `spec.containers[0].name`; empty for the object itself. */
  readonly path: string;
  /** The same, step by step. */
  readonly keys: readonly Key[];

  constructor(reason: string, code: EncodeErrorCode = "invalid-value", keys: readonly Key[] = []) {
    const path = formatPath(keys);
    super(path ? `${path}: ${reason}` : reason);
    this.code = code;
    this.path = path;
    this.keys = keys;
  }
}
