import { Status } from "kubewire/meta/v1";
import { jsonKind, KubewireError } from "kubewire/runtime";
import { createStream } from "../../core/async/abort.js";
import { splitApiVersion } from "../../core/objects/names.js";
import { podReader } from "../pods/containers.js";
import { decodeObject, type Reader } from "../transport/replies.js";
import { deleteOptions, objectBody } from "./bodies.js";
import type { Binder, Evicter, IssuedToken, LogReader, TokenIssuer } from "./handle-types.js";
import { readLog, splitLines } from "./logs.js";
import type { LogOptions, WriteOptions } from "./options.js";
import { objectPath, write, type Target } from "./target.js";
import { wholeObjects } from "./view.js";

/** Subresources of another kind are small and go as JSON, which spares every program their codecs. */
export function subresourceTarget(parent: Target, subresource: string): Target {
  const { resource } = parent;
  if (!Object.hasOwn(resource.subresources, subresource)) {
    throw new KubewireError(`${resource.kind} has no subresource ${JSON.stringify(subresource)}`);
  }
  const { apiVersion, kind } = resource.subresources[subresource]!;
  if (apiVersion === resource.apiVersion && kind === resource.kind) return { ...parent, subresource };
  const own = jsonKind({ apiVersion, ...splitApiVersion(apiVersion), kind });
  return { ...parent, subresource, kind: own, useProtobuf: false, view: wholeObjects(own) };
}

export function subresourceActions(parent: Target): Evicter & Binder & TokenIssuer & LogReader {
  async function post<T>(
    subresource: string,
    name: string,
    fields: object,
    options: WriteOptions,
    reader?: Reader<object>,
  ): Promise<T> {
    const target = subresourceTarget(parent, subresource);
    const body = objectBody(target, { metadata: { name }, ...fields });
    return write(
      target,
      { method: "POST", path: objectPath(target, name), body },
      options,
      reader && ((reply) => decodeObject(reader, reply)),
    );
  }
  async function* log(name: string, options: LogOptions): AsyncGenerator<string, void> {
    yield* readLog(
      parent.session,
      objectPath(subresourceTarget(parent, "log"), name),
      podReader(parent, name),
      options,
    );
  }

  return {
    async evict(name, options = {}) {
      await post("eviction", name, { deleteOptions: deleteOptions(options) }, options, Status);
    },
    async bind(name, nodeName, options = {}) {
      await post("binding", name, { target: { kind: "Node", name: nodeName } }, options, Status);
    },
    createToken: (name, spec = {}, options = {}) => post<IssuedToken>("token", name, { spec }, options),
    logs: (name, options = {}) => createStream((signal) => log(name, { ...options, signal }), options.signal),
    logLines: (name, options = {}) =>
      createStream((signal) => splitLines(log(name, { ...options, signal })), options.signal),
  };
}
