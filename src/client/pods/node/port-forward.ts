// Each connection has a WebSocket of its own, so none holds up or takes down another. The other end is
// `handleWebSocketStreams` in the kubelet's pkg/cri/streaming/portforward/websocket.go.
import { once } from "node:events";
import { createServer, type AddressInfo, type Socket } from "node:net";
import { KubewireError } from "kubewire/runtime";
import { linkedController } from "../../../core/async/abort.js";
import { callSafely } from "../../../core/input/options.js";
import { ApiError, ConnectionError } from "../../errors.js";
import type { CallOptions, OpenSocket } from "../../transport/session.js";
import { sendOn, v4 } from "../channels.js";
import type { PortForwardOptions, Tunnel } from "../types.js";
import type { PodRoute } from "../route.js";

const channels = { data: 0, error: 1 };

/**
 * The protocol cannot pass on that a client has finished sending, and such a client may still read. So the pod is
 * listened to until it has been silent for this long.
 */
const lingerMs = 2000;

function checkPort(name: string, port: number, lowest: number): void {
  if (!(Number.isInteger(port) && port >= lowest && port <= 65535))
    throw new KubewireError(`${name} must be a whole number from ${lowest} to 65535, got ${port}`);
}

/** Without the upgrade, the server checks the permission and finds the pod, but connects to nothing. */
async function checkAccess({ session, request }: PodRoute, options: CallOptions): Promise<void> {
  try {
    await session.send(request, options, () => {});
  } catch (error) {
    if (!(error instanceof ApiError && /upgrade/i.test(error.status.message ?? ""))) throw error;
  }
}

/** Resolves when there is room for more, or the connection is gone. What arrives together leaves in one system call. */
function write(local: Socket, bytes: Uint8Array): Promise<void> {
  if (!local.writableCorked) {
    local.cork();
    setImmediate(() => local.uncork());
  }
  return new Promise((resolve) => local.write(bytes, () => resolve()) && resolve());
}

/** Resolves when the pod has finished sending. */
async function relay(local: Socket, remote: OpenSocket, label: string): Promise<void> {
  let isWriting = false;
  let linger: NodeJS.Timeout | undefined;
  async function upload(): Promise<void> {
    for await (const chunk of local.iterator({ destroyOnReturn: false })) await sendOn(remote, channels.data, chunk);
    linger = setTimeout(() => (isWriting ? linger!.refresh() : remote.end()), lingerMs).unref();
  }
  // A fault of the local connection also closes it, which ends the remote one.
  upload().catch(() => {});
  const greeted = new Set<number>();
  for (let message; (message = await remote.read());) {
    const channel = message[0]!;
    // Each channel starts with the port's number.
    const content = message.subarray(greeted.has(channel) ? 1 : 3);
    greeted.add(channel);
    if (content.length === 0) continue;
    if (channel === channels.error) throw new ConnectionError(`${new TextDecoder().decode(content)} (${label})`);
    isWriting = true;
    await write(local, content);
    isWriting = false;
    linger?.refresh();
  }
}

export async function portForward(route: PodRoute, port: number, options: PortForwardOptions): Promise<Tunnel> {
  const { session, label } = route;
  const { localPort = 0, timeoutMs, onError = ({ message }) => session.warn(`port-forward: ${message}`) } = options;
  checkPort("the port", port, 1);
  checkPort("localPort", localPort, 0);
  await checkAccess(route, options);
  const tunnel = linkedController(options.signal, session.closed);
  const report = (error: Error): void => callSafely(() => onError(error));

  async function serve(local: Socket): Promise<void> {
    const connection = linkedController(tunnel.signal);
    const { signal } = connection;
    // A reset tells the client that what it got is not the whole.
    signal.addEventListener("abort", () => local.destroyed || local.resetAndDestroy());
    local.on("error", () => {}).on("close", () => connection.abort());
    try {
      const request = { ...route.request, query: { ports: port }, protocols: [v4] };
      await relay(local, await session.upgrade(request, { signal, timeoutMs }), label);
      local.destroySoon();
    } catch (error) {
      if (!signal.aborted) report(error as Error);
      connection.abort();
    }
  }

  const server = createServer({ allowHalfOpen: true, noDelay: true, highWaterMark: 2 ** 20 }, serve);
  const closed = new Promise<void>((resolve) => server.once("close", resolve));
  try {
    await once(server.listen({ host: "127.0.0.1", port: localPort, signal: tunnel.signal }), "listening", tunnel);
  } catch (error) {
    tunnel.signal.throwIfAborted();
    tunnel.abort();
    throw new KubewireError(`cannot listen on 127.0.0.1:${localPort}: ${(error as NodeJS.ErrnoException).code}`);
  }
  server.on("error", report);
  return {
    port: (server.address() as AddressInfo).port,
    close: () => (tunnel.abort(), closed),
  };
}
