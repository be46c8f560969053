// What both entry points export.
export type { Client, RequestOptions } from "./client.js";
export type {
  ClientSettings,
  ConfigSearch,
  ConnectOptions,
  Endpoint,
  ExecPlugin,
  Impersonation,
  TlsConfig,
} from "./config.js";
export type { ResourceName } from "./discovery.js";
export {
  ApiError,
  ConfigError,
  ConnectionError,
  ExpiredError,
  isAlreadyExists,
  isConflict,
  isExpired,
  isForbidden,
  isInvalid,
  isNotFound,
  isTooManyRequests,
  isTransient,
  isUnauthorized,
} from "./errors.js";
export type * from "./handles.js";
export type { Manifest, ManifestOptions } from "./manifest.js";
export type * from "./objects.js";
export type * from "./options.js";
export type { Stream } from "./stream.js";
export type { Fetch, FetchInit, FetchReply } from "./transport.js";
export { isInitialEventsEnd } from "./watch.js";
