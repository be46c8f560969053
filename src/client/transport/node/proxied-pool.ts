import type { ConnectionOptions } from "node:tls";
import { EnvHttpProxyAgent } from "undici";
import { unlessAborted } from "../../../core/abort.js";
import { idleConnectionMs, type Pool } from "./direct-pool.js";
import type { ProxyChoice } from "./proxy-choice.js";

/** Node 20 cannot tunnel through a proxy; undici can. */
export function proxiedPool({ url, noProxy }: ProxyChoice, tls: ConnectionOptions): Pool {
  const agent = new EnvHttpProxyAgent({
    httpProxy: url,
    httpsProxy: url,
    noProxy,
    connect: tls,
    requestTls: tls,
    keepAliveTimeout: idleConnectionMs,
    // The session keeps the time, and a watch may rightly be quiet.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return {
    request({ origin, pathname, search }, { method, headers, body, signal }) {
      const reply = agent.request({ origin, path: pathname + search, method, headers: headers.flat(), body, signal });
      // undici heeds the signal only once it has connected.
      return unlessAborted(reply, signal);
    },
    destroy: () => agent.destroy(),
  };
}
