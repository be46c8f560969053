import { Status } from "kubewire/meta/v1";
import { createScheme, KubewireError, stringifyJson } from "kubewire/runtime";
import type { StoredObject, UntypedObject } from "../../core/object-types.js";
import { selectorQuery } from "../../core/selectors.js";
import { backoffMs, sleep } from "../../core/timing.js";
import { isConflict, isNotFound } from "../errors.js";
import { decodeObject } from "../transport/replies.js";
import type { ApiRequest } from "../transport/request.js";
import { applyBody, deleteOptions, jsonBody, objectBody, patchBody } from "./bodies.js";
import { listAll, listPages, readList } from "./list.js";
import type { DeleteOptions } from "./options.js";
import { homePath, objectPath, write, type Target } from "./target.js";
import type * as handles from "./handle-types.js";

type In = Pick<UntypedObject, "metadata">;
type Out = StoredObject;

export function getVerbs(target: Target): handles.Getter<Out> {
  const { session, view } = target;
  const get: handles.Getter<Out>["get"] = async (name, options = {}) => {
    const query = { resourceVersion: options.resourceVersion };
    const request = { method: "GET", path: objectPath(target, name), query, accept: view.accept };
    return decodeObject(view.kind, await session.send(request, options)) as Out;
  };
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

/** The verbs that subresources share with their parents. */
export function objectVerbs(target: Target): ObjectVerbs {
  const { kind, useProtobuf } = target.view;
  const pathOf = ({ metadata }: In): string => objectPath(target, metadata?.name, metadata?.namespace);
  const verbs: ObjectVerbs = {
    ...getVerbs(target),
    async replace(object, options = {}) {
      const body = objectBody(kind, object, useProtobuf);
      return write(target, { method: "PUT", body, path: pathOf(object) }, options);
    },
    async patch(name, patch, options = {}) {
      return write(target, { method: "PATCH", body: patchBody(kind, patch), path: objectPath(target, name) }, options);
    },
    async apply(object, options) {
      if (!options?.fieldManager) throw new KubewireError("apply needs a fieldManager");
      const [body, query] = [applyBody(kind, object), { force: options.force }];
      return write(target, { method: "PATCH", body, path: pathOf(object as In), query }, options);
    },
    async update(name, change, options = {}) {
      for (let attempt = 1; ; attempt++) {
        const current = await verbs.get(name, { signal: options.signal, timeoutMs: options.timeoutMs });
        const { resourceVersion } = current.metadata;
        const changed = (await change(current)) ?? current;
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
      const body = objectBody(view.kind, object, view.useProtobuf);
      return write(target, { method: "POST", body, path: homePath(target, object.metadata?.namespace) }, options);
    },
    async delete(name, options = {}) {
      const request = deletion(objectPath(target, name), view.accept, options);
      return decodeObject(createScheme([view.kind, Status]), await session.send(request, options)) as Out;
    },
    async deleteCollection(options = {}) {
      const query = selectorQuery(options);
      if (!query.labelSelector && !query.fieldSelector && !options.all) {
        throw new KubewireError("deleteCollection needs a selector that is not empty, or all: true");
      }
      const request = { ...deletion(homePath(target), view.acceptList, options), query };
      return (await session.receive(request, options, (read, contentType) => readList(view, read, contentType))).items;
    },
  };
}
