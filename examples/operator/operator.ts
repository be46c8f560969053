import { once } from "node:events";
import { createServer } from "node:https";
import type { Client } from "kubewire/client";
import { routeWebhooks, toNodeListener } from "kubewire/webhook";
import { secretNames, validatePlaylists } from "./admission.js";
import { startController } from "./controller.js";
import { convertPlaylists } from "./conversion.js";

export interface OperatorOptions {
  host: string;
  port: number;
  cert: string;
  key: string;
  indexNamespace: string;
}

/** Resolves once the webhooks and the controller run, with the function that stops them. */
export async function startOperator(
  client: Client,
  { host, port, cert, key, indexNamespace }: OperatorOptions,
): Promise<() => Promise<void>> {
  const secrets = secretNames(client);
  await secrets.start();
  const routes = routeWebhooks({ "/convert": convertPlaylists, "/validate": validatePlaylists(client, secrets) });
  // Before the controller, since the server may need a conversion to list Playlists.
  const server = createServer({ cert, key }, toNodeListener(routes)).listen(port, host);
  await once(server, "listening");
  const stopController = await startController(client, indexNamespace);

  return async () => {
    await stopController();
    // `close` alone would wait for the API server's spare connections, which it keeps for 90 seconds.
    server.close().closeAllConnections();
    await secrets.stop();
  };
}
