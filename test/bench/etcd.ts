// Fills a benchmark's own server through etcd, which is many times as quick as a write to the API server for each object.
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";

/** A key such as `/registry/pods/NAMESPACE/NAME`, and the object as the API server stores it. */
export type Entry = [key: string, value: Uint8Array];

const agent = new Agent({ keepAlive: true });
const base64 = (value: string | Uint8Array) => Buffer.from(value as string).toString("base64");

async function call(etcdUrl: string, method: string, body: object): Promise<any> {
  const reply: any = await new Promise((resolve, reject) =>
    request(`${etcdUrl}/v3/kv/${method}`, { method: "POST", agent }, (response) => resolve(json(response)))
      .on("error", reject)
      .end(JSON.stringify(body)),
  );
  if (reply.error) throw new Error(`etcd: ${reply.error}`);
  return reply;
}

/** One write for each entry, so that each object has a resourceVersion of its own. */
export async function putEntries(etcdUrl: string, entries: Entry[]) {
  const left = entries.values();
  async function work() {
    for (const [key, value] of left) await call(etcdUrl, "put", { key: base64(key), value: base64(value) });
  }
  await Promise.all(Array.from({ length: 16 }, work));
}

export async function getEntries(etcdUrl: string, prefix: string): Promise<Entry[]> {
  const { kvs = [] } = await call(etcdUrl, "range", { key: base64(prefix), range_end: base64(`${prefix}\x7f`) });
  return kvs.map(({ key, value }: any) => [Buffer.from(key, "base64").toString(), Buffer.from(value, "base64")]);
}
