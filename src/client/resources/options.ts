import type { PodLogOptions } from "kubewire/core/v1";
import type { Selectors } from "../../core/objects/selectors.js";
import type { Query } from "../transport/request.js";
import type { CallOptions } from "../transport/session.js";

/** The options of `get` and `getIfExists`. */
export interface GetOptions extends CallOptions {
  /** Accept a cached copy that is no older than this; `"0"` for any. */
  resourceVersion?: string | undefined;
}

/** The options of `list` and `table`. */
export interface ListOptions extends GetOptions, Selectors {
  /** Whether the list is to be at exactly `resourceVersion`, or at that version or a later one. */
  resourceVersionMatch?: "Exact" | "NotOlderThan" | undefined;
  /** The most items to fetch in one request. By default, `list` and `table` fetch everything at once. */
  pageSize?: number | undefined;
}

/** The options of `pages`. */
export interface PageOptions extends ListOptions {
  /** Resumes after an earlier page, given that page's `metadata.continue`. */
  continue?: string | undefined;
}

/** What `onRetry` is told before a watch waits to reconnect. */
export interface WatchRetry {
  /** Why the last connection failed. */
  error: Error;
  /** How many connections in a row have failed. */
  attempt: number;
  /** How long the watch will wait. */
  delayMs: number;
}

/** The options of `watch`. */
export interface WatchOptions extends CallOptions, Selectors {
  /** Report the changes after this version. Without it, each existing object comes first, as `ADDED`. */
  resourceVersion?: string | undefined;
  /** Also yield `BOOKMARK` events. */
  bookmarks?: boolean | undefined;
  /**
   * Ask for a streaming list: the existing objects, then a bookmark that `isInitialEventsEnd` recognises. A server that
   * cannot stream a list gives an `ApiError`.
   */
  sendInitialEvents?: boolean | undefined;
  /**
   * How long the server keeps each connection. The default is 20 to 25 seconds, or less behind a load balancer that
   * cuts idle connections. A connection counts as dead when it is silent for this long, plus a tenth, plus two seconds.
   */
  renewSeconds?: number | undefined;
  /** Called whenever the server accepts a connection. */
  onConnect?(): void;
  /** Called before each wait to reconnect. Throwing ends the watch with that error. */
  onRetry?(retry: WatchRetry): void;
}

/** How an informer lists and watches. */
export interface SyncOptions extends Selectors, Pick<WatchOptions, "renewSeconds"> {
  /**
   * How to read the existing objects. `true` tries a streaming list first, and `false` always lists in pages.
   *
   * By default the informer starts with the way that the server finishes soonest, and takes the next if that fails.
   * Kinds that come as JSON, such as custom kinds, start with a bulk list: pages of 10,000 objects, each decoded while
   * it arrives. Kinds that come as protobuf start with a streaming list, which is a watch that begins with the existing
   * objects. The last resort is small pages, each retried by itself. Every way is a consistent read.
   */
  streaming?: boolean | undefined;
  /**
   * The most objects in one page of a list; 500 by default. Setting it turns off the bulk list, which has pages of
   * 10,000.
   */
  pageSize?: number | undefined;
  /** How long a running informer retries after a refusal such as 403; 30 seconds by default. */
  graceMs?: number | undefined;
}

/** The options of `create`, `replace` and `patch`. */
export interface WriteOptions extends CallOptions {
  /** Validate and admit, but store nothing. */
  dryRun?: boolean | undefined;
  /** The name under which the server records, in `managedFields`, the fields that this write sets. */
  fieldManager?: string | undefined;
  /** What the server does with an unknown field; `Strict` by default. */
  fieldValidation?: "Strict" | "Warn" | "Ignore" | undefined;
}

/** The options of `apply`. */
export interface ApplyOptions extends WriteOptions {
  /** Who owns the applied fields. A field that this manager applied before and now leaves out is removed. */
  fieldManager: string;
  /** Take over fields that other managers own. */
  force?: boolean | undefined;
  /**
   * Earlier field managers of the object, such as `helm`. All their fields become this manager's, so the ones that the
   * applied object leaves out are removed. Their finalizers and owner references stay. By default there are none. If
   * the object would be invalid without their fields, they keep those fields.
   */
  takeOver?: readonly string[] | undefined;
}

/** The options of `update`. */
export interface UpdateOptions extends WriteOptions {
  /** How many times to try before a conflict is thrown; 10 by default. */
  attempts?: number | undefined;
}

/** The options that `delete`, `deleteCollection` and `evict` share. */
export interface DeleteOptions extends CallOptions {
  /** Check that the deletion is allowed, but delete nothing. */
  dryRun?: boolean | undefined;
  /**
   * When the objects that this one owns are deleted: after it (`Background`), before it (`Foreground`), or never
   * (`Orphan`). The default depends on the kind; for a Job it is `Orphan`.
   */
  propagationPolicy?: "Background" | "Foreground" | "Orphan" | undefined;
  /** How long a pod may take to stop, in place of its own `terminationGracePeriodSeconds`. */
  gracePeriodSeconds?: number | undefined;
  /** Fail with a conflict unless the object still has this `uid` or `resourceVersion`. */
  preconditions?: { uid?: string | undefined; resourceVersion?: string | undefined } | undefined;
}

/** The options of `delete`. */
export interface DeleteObjectOptions extends DeleteOptions {
  /** Resolve only when the object is gone. `timeoutMs` then also limits the wait, by default to 15 minutes. */
  wait?: boolean | undefined;
}

/** The options of `waitFor`. */
export interface WaitOptions extends CallOptions {
  /** The time allowed for the whole wait; 15 minutes by default, 0 for no limit. */
  timeoutMs?: number | undefined;
}

/** The options of `deleteCollection`. */
export interface DeleteCollectionOptions extends DeleteOptions, Selectors {
  /** Needed when there is no selector, so that an empty one cannot delete everything by accident. */
  all?: boolean | undefined;
}

/** The options of `logs` and `logLines`, such as `container`, `follow` and `tailLines`. */
export type LogOptions = CallOptions & Omit<PodLogOptions, "apiVersion" | "kind">;

/** The options that `client.request` and a handle's `proxy` share. */
export interface RawOptions extends CallOptions {
  /** `GET` by default. */
  method?: string | undefined;
  /** The URL's parameters. An array repeats its name. */
  query?: Query | undefined;
  /** Further headers. An array repeats its name. `Authorization` and the connection's own headers are refused. */
  headers?: Record<string, string | readonly string[] | undefined> | undefined;
  /** Bytes are sent as they are, and so is text that has a content type. Anything else is sent as JSON. */
  body?: unknown | undefined;
  /** The body's `Content-Type`. */
  contentType?: string | undefined;
}

/** The options of `client.request`. */
export interface RequestOptions extends RawOptions {
  /** `"bytes"` gives the reply's body as it came. */
  as?: "bytes" | undefined;
}

/** The options of a handle's `proxy`. */
export interface ProxyOptions extends RawOptions {
  /** A number, or the name of a service's port. A node needs none, nor does a service whose only port has no name. */
  port?: number | string | undefined;
  /** How the API server speaks to the pod, service or node. */
  scheme?: "http" | "https" | undefined;
}
