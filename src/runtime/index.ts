// What generated modules import. Programs import from "kubewire".
export type * from "./types.js";
export { readDuration, writeDuration } from "./custom/duration.js";
export { readJson, writeJson } from "./custom/embedded-json.js";
export { readFieldsV1, writeFieldsV1 } from "./custom/fields-v1.js";
export { readQuantity, writeQuantity } from "./custom/quantity.js";
export { readRawExtension } from "./custom/raw-extension.js";
export { canonicalTime, microTimesAt, readMicroTime, readTime, writeMicroTime, writeTime } from "./custom/time.js";
export * from "./custom/wrappers.js";
export { exactDigits } from "./exact.js";
export { jsonKind, protobufKind } from "./kind.js";
export { createScheme, type ObjectIn, type Scheme } from "./scheme.js";
export { enter, leave, tag } from "./wire/cursor.js";
export {
  readBoolean,
  readBytes,
  readDouble,
  readInt32,
  readInt64,
  readList,
  readMap,
  readString,
} from "./wire/read.js";
export {
  checkTypeMeta,
  close,
  open,
  writeBoolean,
  writeBytes,
  writeDouble,
  writeInt32,
  writeInt64,
  writeList,
  writeMap,
  writeOptional,
  writeString,
} from "./wire/write.js";
