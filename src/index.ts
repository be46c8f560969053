export * from "./quantity.js";
export { clone } from "./runtime/clone.js";
export { DecodeError, EncodeError, KubewireError, type EncodeErrorCode } from "./runtime/errors.js";
export { getInt64, setInt64 } from "./runtime/exact.js";
export { createScheme, type ObjectIn, type Scheme } from "./runtime/scheme.js";
export type * from "./runtime/types.js";
export {
  createWatchDecoder,
  decodeWatch,
  maxWatchEventBytes,
  type WatchDecoder,
  type WatchedKind,
  type WatchEvent,
} from "./watch.js";
