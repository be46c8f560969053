import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

export type FaultProxy = Awaited<ReturnType<typeof startProxy>>;

/** A TCP proxy to a loopback port that breaks connections on demand. TLS passes through it untouched. */
export async function startProxy(targetPort: number, idleLimitMs = 0) {
  const links = new Set<{ near: Socket; far: Socket; isStalled: boolean }>();
  let [connections, mostOpen, bytesSent] = [0, 0, 0];
  let isRefusing = false;
  let bytesUntilCut = Infinity;

  const server = createServer({ noDelay: true }, (near) => {
    connections++;
    if (isRefusing) return void near.destroy();
    const far = connect({ port: targetPort, host: "127.0.0.1", noDelay: true });
    const link = { near, far, isStalled: false };
    mostOpen = Math.max(mostOpen, links.add(link).size);
    near.setTimeout(idleLimitMs, () => near.destroy());
    near.on("data", (chunk) => {
      bytesSent += chunk.length;
      if (!link.isStalled) far.write(chunk);
    });
    far.on("data", (chunk) => {
      if (link.isStalled) return;
      near.write(chunk.subarray(0, bytesUntilCut));
      bytesUntilCut -= chunk.length;
      if (bytesUntilCut > 0) return;
      bytesUntilCut = Infinity;
      far.destroy();
    });
    far.on("error", () => {}).on("close", () => link.isStalled || near.end());
    near
      .on("error", () => {})
      .on("close", () => {
        links.delete(link);
        far.destroy();
      });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const cut = () => links.forEach(({ near }) => near.destroy());

  return {
    port,
    url: `https://127.0.0.1:${port}`,
    /** How many connections have ever arrived. */
    connections: () => connections,
    openConnections: () => links.size,
    mostOpenConnections: () => mostOpen,
    /** How many bytes the clients have sent. */
    bytesSent: () => bytesSent,
    /** Drops every open connection. */
    cut,
    /** Drops the connection that carries the server's `bytes`th byte from now. */
    cutAfter: (bytes: number) => void (bytesUntilCut = bytes),
    /** Makes every open connection silent for good, without closing it. New ones work. */
    stall: () => links.forEach((link) => (link.isStalled = true)),
    /** Drops every connection, new ones too, until `resume`. */
    refuse() {
      isRefusing = true;
      cut();
    },
    resume: () => void (isRefusing = false),
    async stop() {
      cut();
      await once(server.close(), "close");
    },
  };
}
