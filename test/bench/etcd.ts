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

async function getEntries(etcdUrl: string, prefix: string): Promise<Entry[]> {
  const { kvs = [] } = await call(etcdUrl, "range", { key: base64(prefix), range_end: base64(`${prefix}\x7f`) });
  return kvs.map(({ key, value }: any) => [Buffer.from(key, "base64").toString(), Buffer.from(value, "base64")]);
}

/**
 * Stores nine copies of the objects under a prefix, whose names must start with `set0-`. The copies get other names and
 * UIDs of the same lengths, which keeps protobuf valid. Owner references change alike, so they still match.
 */
export async function growTenfold(etcdUrl: string, prefix: string, edit = (stored: string) => stored) {
  const originals = await getEntries(etcdUrl, prefix);
  const startOfUid = /[\da-f](?=[\da-f]{7}(-[\da-f]{4}){3}-[\da-f]{12})/g;
  for (let set = 1; set < 10; set++) {
    const shift = (digit: string) => ((parseInt(digit, 16) + set) % 16).toString(16);
    const rename = (text: string) => text.replaceAll("set0-", `set${set}-`).replace(startOfUid, shift);
    const copy = ([key, value]: Entry): Entry => [
      rename(key),
      Buffer.from(edit(rename(Buffer.from(value).toString("latin1"))), "latin1"),
    ];
    await putEntries(etcdUrl, originals.map(copy));
  }
}
