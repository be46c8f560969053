// What both entry points export.
export type { Client } from "./client.js";
export type {
  ClientSettings,
  ConfigSearch,
  ConnectOptions,
  Endpoint,
  ExecPlugin,
  Impersonation,
  KubeconfigSource,
  TlsConfig,
} from "./config/settings.js";
export type { ResourceName } from "./resources/discovery.js";
export {
  ApiError,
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
  RolloutError,
  WaitTimeoutError,
  type NotReady,
} from "./errors.js";
export { ConfigError } from "../core/input/urls.js";
export type * from "./resources/handle-types.js";
export type * from "./manifests/types.js";
export { formatPlan } from "./manifests/format-plan.js";
export { isReady } from "./manifests/readiness.js";
export type * from "../core/objects/object-types.js";
export type { Selectors } from "../core/objects/selectors.js";
export type * from "./resources/options.js";
export type * from "./pods/types.js";
export { isRolledOut } from "./manifests/rollout.js";
export type { CallOptions } from "./transport/session.js";
export type { Lane } from "../core/async/lanes.js";
export type { Stream } from "../core/async/abort.js";
export type { Fetch, FetchInit, FetchReply } from "./config/settings.js";
export { isInitialEventsEnd } from "./watch/follow.js";
