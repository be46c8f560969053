// Mirrors `Serializer.Decode` and `doEncode` in apimachinery's pkg/runtime/serializer/protobuf/protobuf.go.
import { DecodeError } from "./errors.js";
import { withErrorPath } from "./trace.js";
import { decode, enter, finish, leave, tag } from "./wire/cursor.js";
import { begin, encode, end, putString, putText } from "./wire/output.js";
import { readString } from "./wire/read.js";
import { withRawStrings, type Write } from "./wire/write.js";

const magic = "k8s\0";

export const hasMagic = (input: Uint8Array): boolean =>
  input[0] === 0x6b && input[1] === 0x38 && input[2] === 0x73 && input[3] === 0;

/** Gets the envelope's `apiVersion` and `kind`, with the cursor at the object's field (tag 18). */
type ReadContent<T> = (apiVersion: string, kind: string) => T;

export function readEnvelope<T>(input: Uint8Array, read: ReadContent<T>): T {
  if (!ArrayBuffer.isView(input)) throw new DecodeError("expected a Uint8Array");
  if (!hasMagic(input)) {
    throw new DecodeError(`expected the protobuf magic "k8s\\0"${input[0] === 123 ? ", got JSON" : ""}`, 0);
  }
  return decode(input, "msss", () => {
    enter(10, "ss");
    const apiVersion = readString(10);
    const kind = readString(18);
    leave();
    const hasObject = tag === 18;
    const object = hasObject && read(apiVersion, kind);
    readString(26);
    readString(34);
    finish();
    if (!hasObject) throw new DecodeError("truncated input: the envelope holds no object", input.length);
    return object as T;
  });
}

export function writeEnvelope(
  apiVersion: string,
  kind: string,
  object: unknown,
  write: Write,
): Uint8Array<ArrayBuffer> {
  const encodeObject = (value: unknown): Uint8Array<ArrayBuffer> =>
    encode(() => {
      putText(magic);
      begin(1);
      putString(1, apiVersion);
      putString(2, kind);
      end();
      write(2, value);
      putString(3, "");
      putString(4, "");
    });
  return withErrorPath(object, (value) => withRawStrings(() => encodeObject(value)));
}

/** The kind that an envelope names, without reading the rest. */
export const kindIn = (input: Uint8Array): string =>
  decode(input, "msss", () => {
    enter(10, "ss");
    readString(10);
    return readString(18);
  });
