// Mirrors `Serializer.Decode` and `doEncode` in apimachinery's pkg/runtime/serializer/protobuf/protobuf.go.
import { DecodeError } from "./errors.js";
import { withErrorPath } from "./trace.js";
import { decode, enter, finish, leave, tag } from "./wire/cursor.js";
import { begin, encode, end, putBytes, putString, putText } from "./wire/output.js";
import { readString } from "./wire/read.js";
import { withRawStrings, type Write } from "./wire/write.js";

const magic = "k8s\0";

/** Whether bytes begin as Kubernetes' protobuf envelope does. */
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
    if (!hasObject) throw new DecodeError("truncated input: the envelope holds no object", input.length, "truncated");
    return object as T;
  });
}

/** Runs `read`, with the cursor at tag 18, over a message that has no envelope. */
export function readWithoutEnvelope<T>(input: Uint8Array, read: () => T): T {
  if (!ArrayBuffer.isView(input)) throw new DecodeError("expected a Uint8Array");
  if (hasMagic(input)) throw new DecodeError("expected a message without an envelope, got one with it", 0);
  // Decoders read a field, not a whole input, so the message is made into one.
  const asField = encode(() => {
    putText(magic);
    begin(2);
    putBytes(input);
    end();
  });
  return decode(asField, ".s", read, asField.length - input.length);
}

/** The bytes of a message alone, as another message would hold them in a field. */
export function writeWithoutEnvelope(object: unknown, write: Write): Uint8Array<ArrayBuffer> {
  const asField = withErrorPath(object, (value) => withRawStrings(() => encode(() => write(1, value))));
  const lastByteOfLength = asField.findIndex((byte, at) => at > 0 && byte < 128);
  return asField.slice(lastByteOfLength + 1);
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
