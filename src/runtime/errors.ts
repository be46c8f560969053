/** The base of every error that kubewire raises on purpose. */
export class KubewireError extends Error {
  override name = "KubewireError";
}

/**
 * - `truncated`: protobuf or a watch stream stops too early.
 * - `invalid-json`: the text is not JSON, which is also how JSON that was cut short shows.
 * - `wrong-kind`: the object has another `apiVersion` or `kind`.
 * - `malformed`: any other fault.
 */
export type DecodeErrorCode = "truncated" | "invalid-json" | "wrong-kind" | "malformed";

/** The bytes or text are not a well-formed object of the expected kind. */
export class DecodeError extends KubewireError {
  override name = "DecodeError";
  /** What sort of fault it is. */
  declare readonly code: DecodeErrorCode;
  /** Where in the input the fault lies, in bytes, if that is known. */
  declare readonly offset: number | undefined;

  constructor(reason: string, offset?: number, code: DecodeErrorCode = "malformed") {
    super(offset === undefined ? reason : `${reason} at offset ${offset}`);
    this.code = code;
    this.offset = offset;
  }
}

/** `unknown-field` is a key that the kind does not have, and `invalid-value` is any other fault. */
export type EncodeErrorCode = "invalid-value" | "unknown-field";

/** An object holds something that its kind cannot carry. */
export class EncodeError extends KubewireError {
  override name = "EncodeError";
  /** What sort of fault it is. */
  declare readonly code: EncodeErrorCode;
  /** The field at fault, such as `spec.containers[0].name`; empty for the object itself. */
  declare readonly path: string;
  /** The same, step by step. */
  declare readonly keys: readonly Key[];

  constructor(reason: string, code: EncodeErrorCode = "invalid-value", keys: readonly Key[] = []) {
    const path = formatPath(keys);
    super(path ? `${path}: ${reason}` : reason);
    this.code = code;
    this.path = path;
    this.keys = keys;
  }
}

/** One step into an object or an array. */
export type Key = string | number;

/** Such as `spec.containers[0].resources.limits["example.com/gpu"]`. */
export function formatPath(keys: readonly Key[]): string {
  let path = "";
  for (const key of keys) {
    if (typeof key === "number") path += `[${key}]`;
    else path += /^[\w$-]+$/.test(key) ? (path && ".") + key : `[${JSON.stringify(key)}]`;
  }
  return path;
}

/** How deep messages, objects and arrays may nest. A level of a CRD's schema takes two. */
export const maxDepth = 500;

/** The reason in an error about a value that is nested past `maxDepth`. */
export const tooDeep: string = "nested deeper than 500 levels";
