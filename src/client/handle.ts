import { KubewireError, type Resource } from "kubewire/runtime";
import { podVerbs, type NodeModules } from "./pods/verbs.js";
import type { Handle } from "./resources/handle-types.js";
import { proxyVerb } from "./resources/raw.js";
import { selectedTarget } from "./resources/selected.js";
import { subresourceActions, subresourceTarget } from "./resources/subresources.js";
import { tableVerb } from "./resources/table.js";
import type { Target } from "./resources/target.js";
import { getVerbs, lifecycleVerbs, listVerbs, objectVerbs, type ObjectVerbs } from "./resources/verbs.js";
import { metadataOnly, wholeObjects } from "./resources/view.js";
import { protobuf, segment } from "./transport/request.js";
import type { Session } from "./transport/session.js";
import { waitVerb } from "./watch/wait.js";
import { watchVerbs } from "./watch/watch.js";

export interface HandleOptions {
  namespace?: string | undefined;
  allNamespaces?: boolean | undefined;
  encoding?: "json" | undefined;
}

/** What all the handles of one client share. */
export interface HandleContext {
  session: Session;
  /** The namespace of handles that name none. */
  defaultNamespace: string;
  /** Undefined in a browser. */
  nodeModules: NodeModules | undefined;
}

function namespaceOf(
  resource: Resource,
  { namespace, allNamespaces }: HandleOptions,
  fallback: string,
): string | undefined {
  if (namespace === undefined) return allNamespaces || resource.scope === "Cluster" ? undefined : fallback;
  if (allNamespaces) throw new KubewireError("give a namespace or allNamespaces, not both");
  // As with kubectl's flag, so that a loop over kinds needs no branch on scope.
  if (resource.scope === "Cluster") return undefined;
  segment("the namespace", namespace);
  return namespace;
}

/** Every handle has every method; its type hides those that the kind lacks. */
export function createHandle(context: HandleContext, resource: Resource, options: HandleOptions): Handle {
  const { session, defaultNamespace, nodeModules } = context;
  if (!resource?.plural) {
    throw new KubewireError("expected a kind that has a REST path, such as Pod, or one from client.resolve");
  }
  const { encoding } = options;
  const namespace = namespaceOf(resource, options, defaultNamespace);
  const useProtobuf = encoding !== "json" && "toProtobuf" in resource && resource.contentTypes.includes(protobuf);
  const view = wholeObjects(resource, resource.list, useProtobuf);
  const target: Target = {
    session,
    resource,
    namespace,
    isDefaultNamespace: options.namespace === undefined,
    kind: resource,
    useProtobuf,
    view,
  };
  const subresource = (name: string): ObjectVerbs => objectVerbs(subresourceTarget(target, name));
  // A discovered kind's type has every subresource, so a missing one has to refuse when it is called.
  function subresourceOrRefusal(name: string): ObjectVerbs {
    if (name in resource.subresources) return subresource(name);
    const refuse = async (): Promise<never> => subresource(name) as never;
    return { get: refuse, getIfExists: refuse, replace: refuse, update: refuse, patch: refuse, apply: refuse };
  }
  function readOnly(partial: Target): Handle {
    return { kind: resource, namespace, ...getVerbs(partial), ...listVerbs(partial), ...watchVerbs(partial) };
  }
  const methods = {
    ...objectVerbs(target),
    ...listVerbs(target),
    ...watchVerbs(target),
    ...lifecycleVerbs(target),
    ...subresourceActions(target),
    ...waitVerb(target),
    ...tableVerb(target),
    ...proxyVerb(target),
    ...podVerbs(target, nodeModules),
    status: subresourceOrRefusal("status"),
    scale: subresourceOrRefusal("scale"),
    subresource,
    inNamespace(other: string): Handle {
      segment("the namespace", other);
      return createHandle(context, resource, { namespace: other, encoding });
    },
    metadataOnly: (): Handle => readOnly({ ...target, view: metadataOnly(resource, encoding !== "json") }),
    // `alsoPaths` and `project` are for a manager's informers, and are not in the handle's type.
    select(selection: unknown, alsoPaths: string[] = []): Handle {
      const selected = selectedTarget(target, selection, alsoPaths);
      const extras = { project: selected.target.view.object.adopt, ...(!selected.hasLabels && { lacksLabels: true }) };
      return { ...readOnly(selected.target), ...extras };
    },
  };
  return { kind: resource, namespace, ...methods };
}
