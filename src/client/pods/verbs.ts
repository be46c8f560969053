// The ways into a pod. Each loads its code when it is first called.
import { KubewireError } from "kubewire/runtime";
import { subresourceTarget } from "../resources/subresources.js";
import { objectPath, type Target } from "../resources/target.js";
import { describe, json } from "../transport/request.js";
import type * as Commands from "./commands.js";
import { podReader } from "./containers.js";
import type * as CopyFrom from "./node/copy-from.js";
import type * as CopyTo from "./node/copy-to.js";
import type * as PortForward from "./node/port-forward.js";
import type { PodRoute } from "./route.js";
import type { Attacher, Executor, PortForwarder } from "./types.js";

/** Loaders of the code that needs Node's files and listeners. Only Node's entry point has them, so no bundle for a browser does. */
export interface NodeModules {
  portForward(): Promise<typeof PortForward>;
  copyTo(): Promise<typeof CopyTo>;
  copyFrom(): Promise<typeof CopyFrom>;
}

/** Aborts with the error of a Node stream. Other kinds of input report theirs only when they are read. */
function failureOf(input: unknown): AbortSignal {
  const controller = new AbortController();
  const stream = input as { on?(event: "error", listener: (error: Error) => void): void; errored?: Error } | undefined;
  stream?.on?.("error", (error) => controller.abort(error));
  if (stream?.errored) controller.abort(stream.errored);
  return controller.signal;
}

export function podVerbs(target: Target, nodeModules: NodeModules | undefined): Executor & Attacher & PortForwarder {
  const { session } = target;
  function routeTo(name: string, subresource: string): PodRoute {
    const request = { method: "GET", path: objectPath(subresourceTarget(target, subresource), name), accept: json };
    return { session, request, label: describe(request), readPod: podReader(target, name) };
  }
  function node(method: string): NodeModules {
    if (nodeModules) return nodeModules;
    throw new KubewireError(`${method} needs Node`);
  }
  const commands = (): Promise<typeof Commands> => import("./commands.js");

  return {
    async run(name, command, options = {}) {
      // This comes before any `await`, since a Node stream that fails with no listener ends the process.
      const inputFailure = failureOf(options.input);
      return (await commands()).run(routeTo(name, "exec"), command, options, inputFailure);
    },
    exec: async (name, command, options = {}) => (await commands()).exec(routeTo(name, "exec"), command, options),
    attach: async (name, options = {}) => (await commands()).attach(routeTo(name, "attach"), options),
    copyTo: async (name, localPath, remotePath, options = {}) =>
      (await node("copyTo").copyTo()).copyTo(routeTo(name, "exec"), localPath, remotePath, options),
    copyFrom: async (name, remotePath, localPath, options = {}) =>
      (await node("copyFrom").copyFrom()).copyFrom(routeTo(name, "exec"), remotePath, localPath, options),
    portForward: async (name, port, options = {}) =>
      (await node("portForward").portForward()).portForward(routeTo(name, "portforward"), port, options),
  };
}
