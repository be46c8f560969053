// The runtime's one entry, for generated modules and for the layers above. Programs import from "kubewire".
export type * from "./types.js";
export { parseDuration, readDuration, writeDuration } from "./custom/duration.js";
export { readJson, writeJson } from "./custom/embedded-json.js";
export { rawExtensionsAt, rawExtensionWriter, readRawExtension } from "./custom/raw-extension.js";
export * from "./custom/runtime-unknown.js";
export { readFieldsV1, writeFieldsV1 } from "./custom/fields-v1.js";
export { floatsAt } from "./custom/floats.js";
export { readQuantity, writeQuantity } from "./custom/quantity.js";
export { canonicalTime, microTimesAt, readMicroTime, readTime, writeMicroTime, writeTime } from "./custom/time.js";
export * from "./custom/wrappers.js";
export * from "./amount.js";
export * from "./clone.js";
export * from "./errors.js";
export * from "./exact.js";
export type * from "./field-table.js";
export * from "./json.js";
export * from "./kind.js";
export * from "./message.js";
export * from "./protobuf-list.js";
export * from "./records.js";
export * from "./scheme.js";
export * from "./watch-frame.js";
export { unparsedFields } from "./lazy-fields.js";
export { hasMagic, kindIn } from "./envelope.js";
export { concatenate, fromBase64, toBase64 } from "./text.js";
export { enter, leave, skipFields, tag, tagsOf } from "./wire/cursor.js";
export * from "./wire/omitted.js";
export * from "./wire/unsigned.js";
export * from "./wire/value-maps.js";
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
  keyBits,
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
