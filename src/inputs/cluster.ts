import type { ConnectOptions } from "../client/config/settings.js";
import type { Client } from "../client/index.js";

/** Runs `read` with a client, and closes it. The client's code is loaded only here, since most commands need none. */
export async function withCluster<T>(options: ConnectOptions, read: (client: Client) => Promise<T>): Promise<T> {
  const { connect } = await import("../client/index.js");
  const client = await connect(options);
  try {
    return await read(client);
  } finally {
    await client.close();
  }
}
