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
 * The protocol cannot tell the pod that a client has finished sending, and such a client may still be reading. So the
 * connection stays open until the pod has been silent for this long. Only then does the pod see the end of the input.
 */
const lingerMs = 2000;

function checkPort(name: string, port: number, lowest: number): void {
  if (!(Number.isInteger(port) && port >= lowest && port <= 65535))
    throw new KubewireError(`${name} must be a whole number from ${lowest} to 65535, got ${port}`);
}

/** The API server asks with 400, and a gateway may with 426. Other refusals quote names, which can hold the word too. */
const asksForUpgrade = ({ code, status }: ApiError): boolean =>
  code === 426 || (code === 400 && /(^|\s)upgrade (request|header|required)/i.test(status.message ?? ""));

/** Without the upgrade, the server checks the permission and finds the pod, but connects to nothing. */
async function checkAccess({ session, request }: PodRoute, options: CallOptions): Promise<void> {
  try {
    await session.send(request, options, () => {});
  } catch (error) {
    if (!(error instanceof ApiError && asksForUpgrade(error))) throw error;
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

/** Carries bytes both ways. Gives true if the pod ended the connection, and false if we stopped waiting for it. */
async function relay(local: Socket, remote: OpenSocket, label: string): Promise<boolean> {
  let isWriting = false;
  let hasGivenUp = false;
  let linger: NodeJS.Timeout | undefined;
  function giveUp(): void {
    hasGivenUp = true;
    remote.end();
  }
  async function upload(): Promise<void> {
    for await (const chunk of local.iterator({ destroyOnReturn: false })) await sendOn(remote, channels.data, chunk);
    linger = setTimeout(() => (isWriting ? linger!.refresh() : giveUp()), lingerMs).unref();
  }
  // A fault of the local connection also closes it, which ends the remote one.
  upload().catch(() => {});
  const startedChannels = new Set<number>();
  for (let message; (message = await remote.read());) {
    const channel = message[0]!;
    // Each channel starts with the port's number.
    const content = message.subarray(startedChannels.has(channel) ? 1 : 3);
    startedChannels.add(channel);
    if (content.length === 0) continue;
    if (channel === channels.error) throw new ConnectionError(`${new TextDecoder().decode(content)} (${label})`);
    isWriting = true;
    await write(local, content);
    isWriting = false;
    linger?.refresh();
  }
  clearTimeout(linger);
  return !hasGivenUp;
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
      const isWhole = await relay(local, await session.upgrade(request, { signal, timeoutMs }), label);
      // Nothing is reported, since a client that has closed for good looks like one that still reads.
      if (isWhole) local.destroySoon();
      else connection.abort();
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
