import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { tools } from "../../scripts/tools.js";
import { freshClient, serve } from "../client/support.js";
import { has } from "../support/requirements.js";
import { succeed } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";

const program = `
  import { connect } from "kubewire/client";
  import { ConfigMap, Pod } from "kubewire/core/v1";
  import { createInformer } from "kubewire/informer";
  const { server, token, caFile, plain, namespace } = JSON.parse(process.env.SETTINGS);
  const trusting = { server, token, namespace, tls: { caFile } };
  async function attempt(options, work) {
    const client = await connect({ retries: 0, ...options });
    return work(client).catch(({ name }) => name).finally(client.close);
  }
  const version = async (client) => (await client.request("/version")).major;
  async function follow(client) {
    const maps = client.resource(ConfigMap);
    const informer = createInformer(maps, { streaming: false });
    await informer.start();
    const added = new Promise((resolve) => informer.on("add", ({ data }) => data?.pid === \`\${process.pid}\` && resolve("seen")));
    await maps.create({ metadata: { generateName: "a" }, data: { pid: \`\${process.pid}\` } });
    return added.finally(informer.stop);
  }
  console.log(JSON.stringify({
    informer: await attempt(trusting, follow),
    untrusted: await attempt({ server, token }, version),
    misnamed: await attempt({ server, token, tls: { caFile, serverName: "other.example.com" } }, version),
    plain: await attempt({ server: plain }, version),
    http1: await attempt({ ...trusting, http2: false }, version),
    exec: await attempt(trusting, (client) => client.resource(Pod).run("none", ["true"])),
  }));`;

describe.runIf(has("cluster") && has("denoAndBun"))("the built client", () => {
  const cwd = scratchFolders()();
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  test.each([
    ["deno", ["run", "--allow-all", "--no-remote"], { http1: "1", exec: "ApiError" }],
    ["bun", ["--no-install"], { http1: "ConfigError", exec: "ConfigError" }],
  ] as const)("in %s works, or refuses before it sends anything", async (runtime, args, ownResults) => {
    writeFileSync(join(cwd, "main.js"), program);
    writeFileSync(join(cwd, "tsconfig.json"), "{}");
    const plain = await serve((_, reply) => reply.setHeader("content-type", "application/json").end('{"major":"1"}'));
    const { url, token, caFile } = cluster;
    const { namespace } = await freshClient(cluster);
    const SETTINGS = JSON.stringify({ server: url, token, caFile, plain, namespace });
    const env = { SETTINGS, DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
    const { stdout } = await succeed(tools[runtime]()!, [...args, "main.js"], { cwd, env });
    const refused = { untrusted: "ConnectionError", misnamed: "ConnectionError" };
    expect(JSON.parse(stdout)).toEqual({ informer: "seen", plain: "1", ...refused, ...ownResults });
  });
});
