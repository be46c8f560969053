import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { DecodeError, hasMagic, parseJson, type Kind, type Scheme } from "kubewire/runtime";
import { decodeWatch } from "../core/streams/watch-stream.js";
import { readLimited, type Chunks } from "./files.js";

/** A list of 100,000 pods is about 700 MB, but its text would not fit a string. */
const maxObjectBytes = 256 * 2 ** 20;

/** The first four bytes, and the whole input again. */
async function peek(input: Chunks): Promise<[Buffer, Chunks]> {
  const iterator = input[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  for (let next; head.length < 4 && !(next = await iterator.next()).done;) head = Buffer.concat([head, next.value]);
  async function* whole(): Chunks {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head.subarray(0, 4), whole()];
}

const readWhole = (input: Chunks): Promise<Uint8Array> =>
  readLimited(input, maxObjectBytes, () => new DecodeError("the input is larger than the limit of 256 MiB"));

/** etcdctl prints the key on a line before the value, unless told not to, and a line break after it. */
function withoutEtcdctlFraming(input: Uint8Array): Uint8Array {
  const value = input[0] === 0x2f ? input.subarray(input.indexOf(10) + 1) : input;
  if (String.fromCharCode(...value.subarray(0, 8)) === "k8s:enc:") {
    throw new DecodeError("this value is encrypted at rest; only the API server can read it");
  }
  return hasMagic(value) && value.at(-1) === 10 && value.at(-2) === 0 ? value.subarray(0, -1) : value;
}

/** A stream's events come out as they arrive. */
export async function* valuesIn(
  source: Chunks,
  scheme: Scheme<Kind>,
  isUnzipped = false,
): AsyncGenerator<{ value: unknown; isEvent: boolean }> {
  const [head, input] = await peek(source);
  if (head.length === 0) throw new DecodeError("the input is empty");
  if (head[0] === 0x1f && head[1] === 0x8b && !isUnzipped) {
    const unzipped = pipeline(Readable.from(input), createGunzip(), () => {});
    yield* valuesIn(unzipped, scheme, true);
  } else if (head[0]! < 4) {
    // A frame's length is far below 2^26.
    for await (const value of decodeWatch(scheme, input, "application/vnd.kubernetes.protobuf"))
      yield { value, isEvent: true };
  } else {
    const bytes = withoutEtcdctlFraming(await readWhole(input));
    // etcd holds custom resources, CRDs and APIServices as JSON.
    yield { value: bytes[0] === 0x7b ? parseJson(bytes) : scheme.fromProtobuf(bytes), isEvent: false };
  }
}
