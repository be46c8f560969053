import { KubewireError, stringifyJson } from "kubewire/runtime";
import type { JsonPatchOperation, StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { withoutMark } from "../../core/objects/partial.js";
import { selectorQuery, selectsEverything } from "../../core/objects/selectors.js";
import { backoffMs, sleep } from "../../core/async/timing.js";
import { rememberDigits } from "../../core/objects/values.js";
import { applyObject, requireVersion } from "../apply/apply.js";
import type { ApplyRequests } from "../apply/requests.js";
import { isConflict, isNotFound } from "../errors.js";
import { decodeObject, decodeOr } from "../transport/replies.js";
import type { ApiRequest } from "../transport/request.js";
import { waitUntilGone } from "../watch/wait.js";
import { applyBody, deleteOptions, jsonBody, objectBody, patchBody } from "./bodies.js";
import { listAll, listPages } from "./list.js";
import type { ApplyOptions, DeleteOptions, GetOptions } from "./options.js";
import { homePath, objectLane, objectPath, write, type Target } from "./target.js";
import type * as handles from "./handle-types.js";

type In = Pick<UntypedObject, "metadata">;
type Out = StoredObject;

function read(target: Target, name: string, options: GetOptions): Promise<Out> {
  const query = { resourceVersion: options.resourceVersion };
  return target.session.send(
    { method: "GET", path: objectPath(target, name), query, accept: target.view.accept, lane: objectLane(target) },
    options,
    (reply) => decodeObject(target.view.object, reply) as Out,
  );
}

export function getVerbs(target: Target): handles.Getter<Out> {
  const get: handles.Getter<Out>["get"] = async (name, options = {}) => read(target, name, options);
  return {
    get,
    getIfExists: (name, options) =>
      get(name, options).catch((error) => {
        // A 404 that names no object is about the resource, such as a CRD that is not installed.
        if (isNotFound(error) && error.status.details?.name) return undefined;
        throw error;
      }),
  };
}

export const listVerbs = (target: Target): handles.Lister<Out> => ({
  list: async (options = {}) => listAll(target, options),
  pages: (options = {}) => listPages(target, { ...options, pageSize: options.pageSize ?? 500 }),
});

export type ObjectVerbs = handles.Getter<Out> &
  handles.Replacer<In, Out> &
  handles.Updater<In, Out> &
  handles.Patcher<In, Out>;

function applyRequests(target: Target, object: In, options: ApplyOptions): ApplyRequests {
  const { kind, subresource, ...rest } = target;
  const metadata = object?.metadata;
  const path = objectPath(target, metadata?.name, metadata);
  const itself: Target = { ...rest, kind, namespace: metadata?.namespace || target.namespace };
  const patchAt = (path: string, json: JsonPatchOperation[]): Promise<Out> =>
    write(target, { method: "PATCH", body: patchBody(kind, { json }), path }, options);
  return {
    kind,
    subresource,
    apply: (prepared, force) =>
      write(target, { method: "PATCH", body: applyBody(kind, prepared), path, query: { force } }, options),
    patch: (operations) => patchAt(path, operations),
    setEntries: (value, version) =>
      patchAt(objectPath(itself, metadata?.name), [
        requireVersion(version),
        { op: "replace", path: "/metadata/managedFields", value },
      ]),
    getIfExists: () => getVerbs(itself).getIfExists(metadata!.name!, options),
  };
}

/** The verbs that subresources share with their parents. */
export function objectVerbs(target: Target): ObjectVerbs {
  const { kind } = target;
  const pathOf = ({ metadata }: In): string => objectPath(target, metadata?.name, metadata);
  const verbs: ObjectVerbs = {
    ...getVerbs(target),
    async replace(object, options = {}) {
      const body = objectBody(target, object);
      return write(target, { method: "PUT", body, path: pathOf(object) }, options);
    },
    async patch(name, patch, options = {}) {
      return write(target, { method: "PATCH", body: patchBody(kind, patch), path: objectPath(target, name) }, options);
    },
    async apply(object, options) {
      if (!options?.fieldManager) throw new KubewireError("apply needs a fieldManager");
      return applyObject(applyRequests(target, object as In, options), object as In, options);
    },
    async update(name, change, options = {}) {
      for (let attempt = 1; ; attempt++) {
        const { signal, timeoutMs } = options;
        const current = await read(target, name, { signal, timeoutMs });
        const { resourceVersion } = current.metadata;
        const restoreDigits = rememberDigits(current);
        const changed = restoreDigits((await change(current)) ?? current);
        if (changed.metadata?.name !== name) {
          throw new KubewireError(`the change must return nothing, or the whole object named ${JSON.stringify(name)}`);
        }
        try {
          // The version is put back, so that a newly built object cannot overwrite another writer's change.
          return await verbs.replace({ ...changed, metadata: { ...changed.metadata, resourceVersion } }, options);
        } catch (error) {
          if (!isConflict(error) || attempt >= (options.attempts ?? 10)) throw error;
        }
        await sleep(backoffMs(attempt, 10), options.signal, target.session.closed);
      }
    },
  };
  return verbs;
}

export function lifecycleVerbs(
  target: Target,
): handles.Creator<In, Out> & handles.Deleter<Out> & handles.CollectionDeleter<Out> {
  const { session, view } = target;
  const deletion = (path: string, accept: string, options: DeleteOptions): ApiRequest => {
    return { method: "DELETE", path, accept, body: jsonBody(stringifyJson(deleteOptions(options))) };
  };
  return {
    async create(object, options = {}) {
      const request = {
        method: "POST",
        body: objectBody(target, withoutMark(object)),
        path: homePath(target, object.metadata),
      };
      // A Binding is not stored, and is answered by a Status.
      return write(target, request, options, (reply) =>
        decodeOr(view.object, reply, () => target.kind.fromJson(target.kind.toJson(object))),
      );
    },
    async delete(name, options = {}) {
      const request = { ...deletion(objectPath(target, name), view.accept, options), lane: objectLane(target) };
      const result = await session.send(
        request,
        options,
        (reply) => decodeOr(view.object, reply, (status) => status) as Out,
      );
      // A Status means that the object is gone already.
      if (options.wait && !options.dryRun && target.kind.is(result)) await waitUntilGone(target, result, options);
      return result;
    },
    async deleteCollection(options = {}) {
      const query = selectorQuery(options);
      if (target.resource.scope === "Cluster" && !target.isDefaultNamespace) {
        throw new KubewireError(
          `${target.resource.kind} is cluster-scoped, so deleteCollection would reach past the handle's namespace`,
        );
      }
      if (!options.all && selectsEverything(options)) {
        throw new KubewireError("deleteCollection needs a selector that is not empty, or all: true");
      }
      const request = { ...deletion(homePath(target), view.acceptList, options), query };
      return session.send(
        request,
        options,
        (reply) => decodeOr(view.list, reply, () => ({ items: [] })).items as Out[],
      );
    },
  };
}
