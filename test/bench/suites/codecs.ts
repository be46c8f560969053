import { existsSync } from "node:fs";
import { clone, createWatchDecoder, select } from "kubewire";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { DeploymentList } from "kubewire/apps/v1";
import { Lease } from "kubewire/coordination/v1";
import { EventList, NodeList, Pod, PodList, SecretList } from "kubewire/core/v1";
import * as scheme from "kubewire/scheme";
import { readShared, sharedPath } from "../../support/shared.js";
import { bare, concat, watchFrame } from "../../support/wire.js";
import { clientNodeSerializer, protobufPeers } from "../codec-peers.js";
import { memoryKept, race, report, type Contestants, wanted } from "../measure.js";
import * as make from "../workloads.js";

const list = (items: object[]) => [{ metadata: { resourceVersion: "1" }, items }];

/** Swaps letters around in names and values, so that no cache knows a captured reply from the round before. */
function captured(name: string, seed: number) {
  const letters = "bcdfghjklmnpqrstvwxz";
  const step = [1, 3, 7, 9, 11, 13, 17, 19][seed % 8];
  const swap = (text: string) =>
    text.replace(/[b-df-hj-np-tv-xz]/g, (letter) => letters[(letters.indexOf(letter) * step + (seed >> 3)) % 20]);
  const fixed = /^(apiVersion|cpu|memory|divisor)$/;
  const vary = (key: string, value: any): unknown => {
    if (key === "fieldsV1") return JSON.parse(swap(JSON.stringify(value)));
    return typeof value === "string" && !fixed.test(key) && value !== name ? swap(value) : value;
  };
  return [JSON.parse(readShared(`captured/${name}.json.gz`).toString(), vary)];
}

interface Workload {
  name: string;
  kind: any;
  /** Small objects are timed in batches of distinct ones. */
  objects(seed: number): object[];
  rounds?: number;
  poolSize?: number;
}

const workloads: Workload[] = [
  { name: "Lease", kind: Lease, objects: (seed) => make.leases(2000, seed) },
  { name: "Pod", kind: Pod, objects: (seed) => shuffled(make.pods(300, seed)) },
  { name: "1,000 Pods", kind: PodList, objects: (seed) => list(make.pods(1000, seed)) },
  { name: "10,000 Pods", kind: PodList, objects: (seed) => list(make.pods(10_000, seed)), rounds: 5, poolSize: 2 },
  { name: "1,000 Events", kind: EventList, objects: (seed) => list(make.events(1000, seed)) },
  { name: "200 Nodes", kind: NodeList, objects: (seed) => list(make.nodes(200, seed)) },
  { name: "50 large Secrets", kind: SecretList, objects: (seed) => list(make.secrets(50, seed)) },
  { name: "large CRD", kind: CustomResourceDefinition, objects: (seed) => [make.customResourceDefinition(seed)] },
  ...(existsSync(sharedPath("captured")) ? [PodList, DeploymentList, EventList, SecretList] : []).map((kind) => ({
    name: `captured ${kind.kind}`,
    kind,
    objects: (seed: number) => captured(kind.kind, seed),
  })),
];

/** Replicas do not arrive one after another. */
function shuffled(objects: any[]) {
  return objects.toSorted((a, b) => (a.metadata.uid < b.metadata.uid ? -1 : 1));
}

function readEverything(value: any): number {
  if (typeof value !== "object") return typeof value === "string" ? value.length : 1;
  let sum = 0;
  if (Array.isArray(value)) for (const item of value) sum += readEverything(item);
  else for (const key in value) sum += readEverything(value[key]);
  return sum;
}

let nextSeed = 1;

function replies({ kind, objects }: Workload) {
  const protobuf = objects(nextSeed++).map((object) => Buffer.from(kind.toProtobuf(object)));
  return protobuf.map((bytes) => ({
    protobuf: bytes,
    message: bare(bytes),
    json: Buffer.from(kind.toJson(kind.fromProtobuf(bytes))),
  }));
}

type Reply = ReturnType<typeof replies>[number];

const parse = ({ json }: Reply) => JSON.parse(json.toString());
const mapValues = <A, B>(record: Record<string, A>, change: (value: A, key: string) => B) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

for (const workload of workloads) {
  const { name, kind, rounds = 11, poolSize = 6 } = workload;
  // Rounds take turns on these inputs, which together hold many times what any cache does.
  const pool: Reply[][] = [];
  let turn = 0;
  const peers = await protobufPeers(kind);
  const modelName = kind === EventList ? "CoreV1EventList" : `V1${kind.kind}`;

  /** Each contestant has what it does untimed with a reply, then what is timed. Times are per object. */
  async function row(
    title: string,
    entries: Record<string, [prepare: (reply: Reply) => any, timed: (input: any) => unknown]>,
  ) {
    if (!wanted(`${name}: ${title}`)) return;
    let count = 1;
    const makeInput = (_round: number, names: string[]) => {
      const keys = Object.keys(entries);
      turn++;
      // Each gets another input than its neighbour, or the second to parse would find the first's hidden classes.
      return mapValues(entries, ([prepare], key) => {
        if (!names.includes(key)) return [];
        const offset = Math.floor((keys.indexOf(key) * poolSize) / keys.length);
        const batch = (pool[(turn + offset) % poolSize] ??= replies(workload));
        count = batch.length;
        return batch.map(prepare);
      });
    };
    const contestants: Contestants<Record<string, unknown[]>> = mapValues(entries, ([, timed], key) => (inputs) => {
      let last;
      for (const input of inputs[key]) last = timed(input);
      return last;
    });
    const medians = await race(makeInput, contestants, { rounds, warmups: rounds > 5 ? 5 : 1, budgetMs: 600 });
    report(
      `${name}: ${title}`,
      mapValues(medians, (time) => (count > 1 ? (time * 1000) / count : time)),
      count > 1 ? "µs" : "ms",
    );
  }

  const asIs = (reply: Reply) => reply;
  const decoded = (reply: Reply) => kind.fromProtobuf(reply.protobuf);
  const asModel = (reply: Reply) => clientNodeSerializer.deserialize(parse(reply), modelName, "");
  const stringifyToBytes = (object: object) => Buffer.from(JSON.stringify(object));

  await row("decode", {
    kubewire: [asIs, decoded],
    "JSON.parse": [asIs, parse],
    "client-node": [asIs, asModel],
    ...mapValues(peers, (peer): any => [asIs, (reply: Reply) => peer.decode(reply.message)]),
  });
  const brief = select(PodList, { items: make.podSummary });
  if (kind === PodList)
    await row("decode, selected", {
      kubewire: [asIs, (reply) => brief.fromProtobuf(reply.protobuf)],
      "JSON.parse": [asIs, parse],
    });
  await row("decode by scheme", {
    kubewire: [asIs, (reply) => scheme.fromProtobuf(reply.protobuf)],
    "JSON.parse": [asIs, parse],
  });
  await row("decode, read all", {
    kubewire: [asIs, (reply) => readEverything(decoded(reply))],
    "JSON.parse": [asIs, (reply) => readEverything(parse(reply))],
  });
  await row("encode decoded", {
    kubewire: [decoded, kind.toProtobuf],
    "JSON.stringify": [parse, stringifyToBytes],
    "client-node": [asModel, (model) => stringifyToBytes(clientNodeSerializer.serialize(model, modelName, ""))],
    ...mapValues(peers, (peer): any => [(reply: Reply) => peer.decode(reply.message), peer.encode]),
  });
  await row("encode literals", { kubewire: [parse, kind.toProtobuf], "JSON.stringify": [parse, stringifyToBytes] });
  await row("encode by scheme", {
    kubewire: [decoded, scheme.toProtobuf],
    "JSON.stringify": [parse, stringifyToBytes],
  });
  await row("fromJson", { kubewire: [asIs, (reply) => kind.fromJson(reply.json)], "JSON.parse": [asIs, parse] });
  await row("toJson", {
    kubewire: [parse, kind.toJson],
    "JSON.stringify": [parse, (object) => JSON.stringify(object)],
  });
  await row("clone decoded", {
    kubewire: [decoded, clone],
    structuredClone: [parse, (object) => structuredClone(object)],
  });
  await row("clone literals", {
    kubewire: [parse, clone],
    structuredClone: [parse, (object) => structuredClone(object)],
  });

  if (kind === PodList && wanted(`${name}: memory`)) {
    // The reply is made inside the measurement, so that keeping any of it counts.
    const kept = (read: (reply: Reply) => unknown) => memoryKept(() => read(replies(workload)[0]));
    const seed = nextSeed;
    const ours = await kept(decoded);
    nextSeed = seed;
    const selected = await kept((reply) => brief.fromProtobuf(reply.protobuf));
    nextSeed = seed;
    const theirs = await kept(parse);
    report(`${name}: memory`, { kubewire: ours, "JSON.parse": theirs }, "MB");
    report(`${name}: memory, selected`, { kubewire: selected, "JSON.parse": theirs }, "MB");
  }
}

if (wanted("watch stream: decode")) {
  const chunked = (bytes: Buffer) =>
    Array.from({ length: Math.ceil(bytes.length / 16384) }, (_, at) => bytes.subarray(at * 16384, (at + 1) * 16384));
  const makeStreams = () => {
    const batch = replies({ name: "", kind: Pod, objects: (seed) => shuffled(make.pods(1000, seed)) });
    return {
      frames: chunked(concat(...batch.map(({ protobuf }) => watchFrame("MODIFIED", protobuf)))),
      lines: chunked(concat(...batch.map(({ json }) => `{"type":"MODIFIED","object":${json}}\n`))),
    };
  };
  const drain = (chunks: Buffer[], contentType: string) => {
    const decoder = createWatchDecoder(Pod, contentType);
    let last;
    for (const chunk of chunks) for (last of decoder.push(chunk));
    return last;
  };
  const medians = await race(makeStreams, {
    kubewire: ({ frames }) => drain(frames, "application/vnd.kubernetes.protobuf;stream=watch"),
    "JSON.parse": ({ lines }) => {
      const decoder = new TextDecoder();
      let [rest, last] = ["", undefined];
      for (const chunk of lines) {
        const parts = (rest + decoder.decode(chunk, { stream: true })).split("\n");
        rest = parts.pop()!;
        for (const line of parts) last = JSON.parse(line);
      }
      return last;
    },
    "kubewire as JSON": ({ lines }) => drain(lines, "application/json"),
  });
  report("watch stream: decode", medians);
}
