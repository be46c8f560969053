// A manager's informers: one for each kind and set of options, whoever asks.
import { KubewireError } from "kubewire/runtime";
import type { Client } from "../../client/client.js";
import { isNotFound } from "../../client/errors.js";
import { checkKeys } from "../../core/input/options.js";
import { isDnsLabel, keyOf } from "../../core/objects/names.js";
import type { StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { selectorQuery } from "../../core/objects/selectors.js";
import { withSortedKeys } from "../../core/objects/values.js";
import type { Logger } from "../logger.js";
import type { Part } from "../parts.js";
import { adviseOnRights } from "../rbac.js";
import { createChanges } from "./changes.js";
import { createFollower, type Follower, type Outage } from "./follower.js";
import { narrowerOf, readerOf, transformOf, type NarrowingOptions } from "./narrowing.js";
import { createSharedInformer } from "./shared-informer.js";
import type { Source, Usage } from "./source.js";
import type { Selection, Watchable } from "./types.js";

export type SourceOptions = Selection & NarrowingOptions & { allShards?: boolean | undefined };

export interface Informers {
  readonly sources: readonly Source[];
  /** The one informer for this kind and these options. */
  of(kind: Watchable, options?: SourceOptions): Source;
  /** The source of an informer that `of` made. */
  find(informer: unknown): Source | undefined;
  /** Calls the listener whenever a source can answer for more or fewer keys than before. */
  onAvailability(listener: (source: Source, follower: Follower, outageBefore: Outage | undefined) => void): () => void;
  /** Each is ready once it has synced. No informer can be added afterwards. */
  parts(): Part[];
}

/** The options that a controller passes on to the informer of its own kind. */
export const sourceOptionNames = [
  "namespace",
  "namespaces",
  "labelSelector",
  "fieldSelector",
  "optional",
  "select",
  "metadataOnly",
  "transform",
] as const;

/** The namespaces that `namespace` or `namespaces` names, sorted. Undefined if neither is given. */
export function namespacesIn({ namespace, namespaces }: Selection): string[] | undefined {
  if (namespace !== undefined && namespaces !== undefined)
    throw new KubewireError("give namespace or namespaces, not both");
  const given = namespace === undefined ? namespaces : [namespace];
  if (given === undefined) return undefined;
  // An empty list must not come to mean the whole cluster.
  if (!Array.isArray(given) || given.length === 0)
    throw new KubewireError("namespaces must be a list that is not empty");
  for (const name of given) {
    if (typeof name === "string" && isDnsLabel(name)) continue;
    throw new KubewireError(`${JSON.stringify(name)} is not the name of a namespace`);
  }
  return [...new Set<string>(given)].sort();
}

/** `a=1,b=2` and `b=2, a=1` select the same. */
const sortedTerms = (selector: string): string[] =>
  selector
    .split(/(?<!\\),(?![^()]*\))/)
    .map((term) => term.trimStart())
    .sort();

const partOf = ({ followers, kind }: Source): Part => ({
  name: `the informer on ${kind.plural}`,
  async run(signal, ready) {
    const informers = followers.map(({ informer }) => informer);
    signal.addEventListener("abort", () => informers.forEach((informer) => void informer.stop()));
    async function start(): Promise<void> {
      await Promise.all(informers.map((informer) => informer.start()));
      // With no rights anywhere, the roles are wrong.
      if (followers.every(({ outage }) => outage?.reason === "forbidden")) throw followers[0]!.outage!.error;
      ready();
    }
    try {
      await Promise.all([start(), ...informers.map(({ done }) => done)]);
    } catch (error) {
      if (signal.aborted) return;
      const advice = "install its CRD, or declare it with optional: true";
      if (isNotFound(error))
        error.message = `the server has no ${kind.apiVersion} ${kind.kind}; ${advice}: ${error.message}`;
      adviseOnRights(error);
    }
  },
});

export function createInformers(client: Client, managerNamespaces: string[] | undefined, log: Logger): Informers {
  const sources: (Source & { identity: string; transform: unknown })[] = [];
  const listeners = new Set<Parameters<Informers["onAvailability"]>[0]>();
  let hasStarted = false;

  function logOutage({ kind }: Source, { namespace, outage }: Follower): void {
    const fields = { kind: kind.kind, namespace };
    if (!outage) log.info("the kind can now be watched", fields);
    else if (outage.reason === "unserved") log.info("waiting for the CRD of an optional kind", fields);
    else log.warn("waiting for rights in a namespace", { ...fields, error: outage.error });
  }

  function create(kind: Watchable, options: SourceOptions, namespaces: string[] | undefined): Source {
    const usage: Usage = { shardKeys: [], needsAllShards: false, isOptional: false, isRequired: false };
    const selectors = selectorQuery(options);
    const transform = transformOf(options, usage);
    const scopes = namespaces?.map((namespace) => ({ namespace })) ?? [{ allNamespaces: true }];
    const readers = scopes.map((scope) => readerOf(client.resource(kind as UntypedResource, scope as {}), options));
    function onError(error: unknown, object?: StoredObject): void {
      if (object) log.error("a handler failed", { kind: kind.kind, key: keyOf(object), error });
      else log.warn("a watch failed, and will be tried again", { kind: kind.kind, error });
    }
    const followers = readers.map((reader) => {
      const follower: Follower = createFollower(reader, {
        ...selectors,
        ...(transform && { transform }),
        onError,
        outlasts: (reason) => (reason === "unserved" ? usage.isOptional && !usage.isRequired : readers.length > 1),
        onAvailability(before) {
          if (before?.reason !== follower.outage?.reason) logOutage(source, follower);
          for (const listener of listeners) listener(source, follower, before);
        },
      });
      return follower;
    });
    const source: Source = {
      informer: createSharedInformer(kind, followers),
      changes: createChanges(followers, onError),
      followers,
      kind,
      namespaces,
      selectors,
      isWhole: !transform && !options.metadataOnly && options.select === undefined,
      narrow: narrowerOf(readers[0]!, transform),
      usage,
    };
    return source;
  }

  function of(kind: Watchable, options: SourceOptions = {}): Source {
    if (!kind?.verbs?.includes("watch")) {
      throw new KubewireError("expected a kind that can be watched, such as Pod, or an informer of this manager");
    }
    checkKeys("an informer's options", options, [...sourceOptionNames, "allShards"]);
    const { metadataOnly = false, select, transform } = options;
    const namespaces = kind.scope === "Cluster" ? undefined : (namespacesIn(options) ?? managerNamespaces);
    const terms = Object.values(selectorQuery(options)).map(sortedTerms);
    const identity = JSON.stringify([
      kind.apiVersion,
      kind.kind,
      namespaces,
      terms,
      metadataOnly,
      withSortedKeys(select),
    ]);
    let source = sources.find((known) => known.identity === identity && known.transform === transform);
    if (hasStarted) {
      if (source) return source;
      throw new KubewireError(`the informer on ${kind.plural} must be declared before run()`);
    }
    if (!source) sources.push((source = Object.assign(create(kind, options, namespaces), { identity, transform })));
    source.usage.isOptional ||= Boolean(options.optional);
    source.usage.needsAllShards ||= Boolean(options.allShards);
    return source;
  }

  return {
    sources,
    of,
    find: (given) => sources.find(({ informer }) => informer === given),
    onAvailability(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    parts() {
      hasStarted = true;
      return sources.map(partOf);
    },
  };
}
