// A manager's informers: one for each kind and selector, whoever asks.
import { KubewireError } from "kubewire/runtime";
import type { Client } from "../client/client.js";
import type { ListWatcher } from "../client/resources/handle-types.js";
import { checkKeys } from "../core/input/options.js";
import { keyOf } from "../core/objects/names.js";
import type { ResourceWith, StoredObject, UntypedResource } from "../core/objects/object-types.js";
import { selectorQuery, type Selectors } from "../core/objects/selectors.js";
import { createInformer, type Informer } from "../informer/informer.js";
import { createChanges, type Changes } from "./changes.js";
import type { Logger } from "./logger.js";
import type { Part } from "./parts.js";

/** A kind that can be listed and watched, such as `Pod`. */
export type Watchable = ResourceWith<"list" | "watch">;

/** An informer that the manager starts and stops. */
export interface SharedInformer<T> extends Omit<Informer<T>, "start" | "stop" | "done" | "byIndex"> {}

/** Which objects of a kind are watched. */
export interface Selection extends Selectors {
  /** The one namespace to watch; by default the manager's. */
  namespace?: string | undefined;
}

/** The options of `manager.informer`. */
export interface SharedInformerOptions<T> extends Selection {
  /** Edits each object before it is cached. Only those who give the same function share the informer. */
  transform?: ((object: T) => void) | undefined;
}

/** An informer, and what it watches. */
export interface Source {
  informer: Informer<StoredObject>;
  changes: Changes;
  kind: ResourceWith;
  /** Undefined across all namespaces, and for a cluster-scoped kind. */
  namespace: string | undefined;
  /** As text. An empty one selects everything. */
  selectors: Record<keyof Selectors, string>;
  metadataOnly: boolean;
  transform: unknown;
}

type AnyOptions = SharedInformerOptions<never> & { metadataOnly?: boolean | undefined };

export interface Informers {
  readonly sources: readonly Source[];
  /** The one informer for this kind and these options. */
  of(kind: Watchable, options?: AnyOptions): Source;
  /** Takes a kind, or an informer that `of` made. */
  resolve(kindOrInformer: object): Source;
  /** Each is ready once it has synced. No informer can be added afterwards. */
  parts(): Part[];
}

/** Whether two kinds are the same in any version. */
export const isSameKind = (a: ResourceWith, b: ResourceWith): boolean => a.group === b.group && a.kind === b.kind;

/** Whether a source watches this kind in this namespace. Its selectors may still leave an object out. */
export const covers = (source: Source, kind: ResourceWith, namespace: string | undefined): boolean =>
  isSameKind(source.kind, kind) && (source.namespace ?? namespace) === namespace;

/** Whether a source caches objects just as a handle on `kind` gives them. */
export const cachesWhole = (source: Source, kind: ResourceWith): boolean =>
  source.kind.apiVersion === kind.apiVersion && !source.metadataOnly && !source.transform;

/** `a=1,b=2` and `b=2, a=1` select the same. */
const sortedTerms = (selector: string): string[] =>
  selector
    .split(/(?<!\\),(?![^()]*\))/)
    .map((term) => term.trimStart())
    .sort();

export function createInformers(client: Client, managerNamespace: string | undefined, log: Logger): Informers {
  const sources: (Source & { identity: string })[] = [];
  let hasStarted = false;

  function of(kind: Watchable, options: AnyOptions = {}): Source {
    if (!kind?.verbs?.includes("watch")) {
      throw new KubewireError("expected a kind that can be watched, such as Pod, or an informer of this manager");
    }
    checkKeys("an informer's options", options, [
      "namespace",
      "labelSelector",
      "fieldSelector",
      "metadataOnly",
      "transform",
    ]);
    const { metadataOnly = false, transform } = options;
    const namespace = kind.scope === "Cluster" ? undefined : (options.namespace ?? managerNamespace);
    const selectors = selectorQuery(options);
    const terms = Object.values(selectors).map(sortedTerms);
    const identity = JSON.stringify([kind.apiVersion, kind.kind, namespace, terms, metadataOnly]);
    const known = sources.find((source) => source.identity === identity && source.transform === transform);
    if (known) return known;
    if (hasStarted) throw new KubewireError(`the informer on ${kind.plural} must be declared before run()`);

    function onError(error: unknown, object?: StoredObject): void {
      if (object) log.error("a handler failed", { kind: kind.kind, key: keyOf(object), error });
      else log.warn("a watch failed, and will be tried again", { kind: kind.kind, error });
    }
    const scope = namespace === undefined ? { allNamespaces: true } : { namespace };
    const handle = client.resource(kind as UntypedResource, scope as { allNamespaces: true });
    const informer = createInformer((metadataOnly ? handle.metadataOnly() : handle) as ListWatcher<StoredObject>, {
      ...selectors,
      ...(transform && { transform: (object: StoredObject) => void transform(object as never) }),
      onError,
    });
    const changes = createChanges(informer, onError);
    sources.push({ informer, changes, kind, namespace, selectors, metadataOnly, transform, identity });
    return sources.at(-1)!;
  }

  const partOf = ({ informer, kind }: Source): Part => ({
    name: `the informer on ${kind.plural}`,
    async run(signal, ready) {
      signal.addEventListener("abort", () => void informer.stop());
      // If the start fails, `done` rejects with the same error.
      informer.start().then(ready, () => {});
      await informer.done;
    },
  });

  return {
    sources,
    of,
    resolve: (given) => sources.find(({ informer }) => informer === given) ?? of(given as Watchable),
    parts() {
      hasStarted = true;
      return sources.map(partOf);
    },
  };
}
