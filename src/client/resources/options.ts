import type { PodLogOptions } from "kubewire/core/v1";
import type { Selectors } from "../../core/objects/selectors.js";
import type { Query } from "../transport/request.js";
import type { CallOptions } from "../transport/session.js";

export interface GetOptions extends CallOptions {
  /** Accept a cached copy that is no older than this; `"0"` for any. */
  resourceVersion?: string | undefined;
}

export interface ListOptions extends GetOptions, Selectors {
  resourceVersionMatch?: "Exact" | "NotOlderThan" | undefined;
  /** The most items to fetch in one request. */
  pageSize?: number | undefined;
}

export interface PageOptions extends ListOptions {
  /** An earlier page's `metadata.continue`. */
  continue?: string | undefined;
}

export interface WatchRetry {
  error: Error;
  /** How many connections in a row have failed. */
  attempt: number;
  delayMs: number;
}

export interface WatchOptions extends CallOptions, Selectors {
  /** Report the changes after this version. Without it, each existing object comes first, as `ADDED`. */
  resourceVersion?: string | undefined;
  /** Also yield `BOOKMARK` events. */
  bookmarks?: boolean | undefined;
  /** Ask for a streaming list: the existing objects, then a bookmark that `isInitialEventsEnd` recognises. */
  sendInitialEvents?: boolean | undefined;
  /** How long the server keeps each connection. One that stays silent for longer is taken for dead. */
  renewSeconds?: number | undefined;
  /** Called whenever the server accepts a connection. */
  onConnect?(): void;
  /** Called before each wait to reconnect. Throwing ends the watch with that error. */
  onRetry?(retry: WatchRetry): void;
}

export interface SyncOptions extends Selectors, Pick<WatchOptions, "renewSeconds"> {
  /** `false` always lists in pages. By default a streaming list is tried first. */
  streaming?: boolean | undefined;
  /** The most objects in one page of a list; 500 by default. */
  pageSize?: number | undefined;
  /** How long a running informer tries again after a refusal such as 403; 30 seconds by default. */
  graceMs?: number | undefined;
}

export interface WriteOptions extends CallOptions {
  /** Validate and admit, but store nothing. */
  dryRun?: boolean | undefined;
  fieldManager?: string | undefined;
  /** What the server does with an unknown field; `Strict` by default. */
  fieldValidation?: "Strict" | "Warn" | "Ignore" | undefined;
}

export interface ApplyOptions extends WriteOptions {
  fieldManager: string;
  /** Take over fields that other managers own. */
  force?: boolean | undefined;
}

export interface UpdateOptions extends WriteOptions {
  /** How often to try before a conflict is thrown; 10 by default. */
  attempts?: number | undefined;
}

export interface DeleteOptions extends CallOptions {
  dryRun?: boolean | undefined;
  propagationPolicy?: "Background" | "Foreground" | "Orphan" | undefined;
  gracePeriodSeconds?: number | undefined;
  preconditions?: { uid?: string | undefined; resourceVersion?: string | undefined } | undefined;
}

export interface DeleteObjectOptions extends DeleteOptions {
  /** Resolve only when the object is gone. `timeoutMs` then also limits the wait, by default to 15 minutes. */
  wait?: boolean | undefined;
}

export interface WaitOptions extends CallOptions {
  /** The time allowed for the whole wait; 15 minutes by default, 0 for no limit. */
  timeoutMs?: number | undefined;
}

export interface DeleteCollectionOptions extends DeleteOptions, Selectors {
  /** Needed when there is no selector, so that an empty one cannot delete everything by accident. */
  all?: boolean | undefined;
}

export type LogOptions = CallOptions & Omit<PodLogOptions, "apiVersion" | "kind">;

export interface RawOptions extends CallOptions {
  /** `GET` by default. */
  method?: string | undefined;
  query?: Query | undefined;
  headers?: Record<string, string | readonly string[] | undefined> | undefined;
  /** Bytes are sent as they are, and so is text that has a content type. Anything else is sent as JSON. */
  body?: unknown | undefined;
  contentType?: string | undefined;
}

export interface RequestOptions extends RawOptions {
  /** `"bytes"` gives the reply's body as it came. */
  as?: "bytes" | undefined;
}

export interface ProxyOptions extends RawOptions {
  /** A number, or the name of a service's port. A node needs none, nor does a service whose only port has no name. */
  port?: number | string | undefined;
  /** How the API server speaks to the pod, service or node. */
  scheme?: "http" | "https" | undefined;
}
