import { readWithoutEnvelope, writeWithoutEnvelope } from "./envelope.js";
import { checkPlain } from "./records.js";
import type { MessageCodec } from "./types.js";
import type { Read } from "./wire/read.js";
import type { Write } from "./wire/write.js";

/** Makes the codec of a message that is not a kind. Generated modules call it. */
export function messageCodec<T>(read: Read<T>, write: Write): MessageCodec<T> {
  return {
    fromProtobuf: (bytes) => readWithoutEnvelope(bytes, () => read(18)),
    toProtobuf(message) {
      checkPlain(message);
      return writeWithoutEnvelope(message, write);
    },
  };
}
