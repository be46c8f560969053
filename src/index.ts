export * from "./core/objects/quantity.js";
export { select, type SelectedCodec } from "./select/select.js";
export type { Selected, Selection } from "./select/types.js";
export { clone, createScheme, getInt64, setInt64, tagged, type ObjectIn, type Scheme } from "kubewire/runtime";
export { DecodeError, EncodeError, KubewireError, type DecodeErrorCode, type EncodeErrorCode } from "kubewire/runtime";
export type * from "./runtime/types.js";
export {
  createWatchDecoder,
  decodeWatch,
  maxWatchEventBytes,
  type WatchDecoder,
  type WatchedKind,
  type WatchEvent,
} from "./core/streams/watch-stream.js";
