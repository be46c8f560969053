// One of a manager's informers, as the controllers see it.
import type { ResourceWith, StoredObject } from "../../core/objects/object-types.js";
import type { Selectors } from "../../core/objects/selectors.js";
import type { Changes } from "./changes.js";
import type { Follower } from "./follower.js";
import type { SharedInformer } from "./types.js";

/** How the manager's declarations use an informer. It is complete once the manager runs. */
export interface Usage {
  /** For each controller that reconciles or owns the kind: the key whose shard an object goes with, if any. */
  shardKeys: ((object: StoredObject) => string | undefined)[];
  /** Something needs the objects of every shard. */
  needsAllShards: boolean;
  /** Something was declared `optional`, and so can do without the kind. */
  isOptional: boolean;
  /** A controller cannot do without the kind, which overrules `isOptional`. */
  isRequired: boolean;
}

/** An informer, and what it watches. */
export interface Source {
  informer: SharedInformer<StoredObject>;
  changes: Changes;
  /** One for each namespace, or a single one for the whole cluster. */
  followers: Follower[];
  kind: ResourceWith;
  /** Undefined across all namespaces, and for a cluster-scoped kind. */
  namespaces: readonly string[] | undefined;
  /** As text. An empty one selects everything. */
  selectors: Record<keyof Selectors, string>;
  /** Whether objects are cached just as the server has them. */
  isWhole: boolean;
  /** What the cache would hold for a whole object: a frozen copy, with only what is selected. */
  narrow(whole: StoredObject): StoredObject;
  usage: Usage;
}

/** Whether two kinds are the same in any version. */
export const isSameKind = (a: ResourceWith, b: ResourceWith): boolean => a.group === b.group && a.kind === b.kind;

/** The follower that watches a namespace, if the source has one. */
export const followerOf = (
  { followers }: Pick<Source, "followers">,
  namespace: string | undefined,
): Follower | undefined => followers.find((follower) => (follower.namespace ?? namespace) === namespace);

/** Whether a source watches this kind in this namespace. Its selectors may still leave an object out. */
export const covers = (source: Source, kind: ResourceWith, namespace: string | undefined): boolean =>
  isSameKind(source.kind, kind) && followerOf(source, namespace) !== undefined;

/** Whether a source caches objects just as a handle on `kind` gives them. */
export const cachesWhole = (source: Source, kind: ResourceWith): boolean =>
  source.isWhole && source.kind.apiVersion === kind.apiVersion;
