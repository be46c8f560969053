import protobuf from "protobufjs";

// Hand-made protobuf, through a library that owes nothing to our codecs.

type Part = Uint8Array | string;

export const concat = (...parts: Part[]) =>
  Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part) : part)));

/** A length-delimited field. */
export const field = (number: number, ...parts: Part[]) =>
  concat(
    protobuf.Writer.create()
      .uint32(number * 8 + 2)
      .bytes(concat(...parts))
      .finish(),
  );

export const varint = (number: number, value: number | bigint) =>
  concat(
    protobuf.Writer.create()
      .uint32(number * 8)
      .int64(`${value}`)
      .finish(),
  );

export const envelope = (apiVersion: string, kind: string, ...parts: Part[]) =>
  concat("k8s\0", field(1, field(1, apiVersion), field(2, kind)), field(2, ...parts), field(3), field(4));

/** The message inside an envelope. */
export function bare(bytes: Uint8Array): Uint8Array {
  const reader = protobuf.Reader.create(bytes.subarray(4));
  reader.skipType(reader.uint32() & 7);
  reader.uint32();
  return reader.bytes();
}

export function watchFrame(type: string, object: Uint8Array) {
  const event = concat(field(1, type), field(2, field(1, object)));
  const length = Buffer.alloc(4);
  length.writeUInt32BE(event.length);
  return concat(length, event);
}
