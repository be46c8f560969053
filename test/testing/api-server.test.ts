import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { connect, isForbidden } from "kubewire/client";
import { Pod } from "kubewire/core/v1";
import { startApiServer, type ApiServer } from "kubewire/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { tools } from "../../scripts/tools.js";
import { failure } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { run } from "../support/run.js";
import { scratchFolders } from "../support/scratch.js";

const newFolder = scratchFolders(tmpdir());
afterEach(() => void vi.unstubAllEnvs());

/** A process whose parent has gone may stay a zombie where nothing reaps it. */
const isRunning = async (pid: number) => /^\s*[^Z\s]/.test((await run("ps", ["-o", "stat=", "-p", `${pid}`])).stdout);

/** Which of a server's programs and files still exist. */
const remains = async ({ pids, folder }: Pick<ApiServer, "pids" | "folder">) => ({
  etcd: await isRunning(pids.etcd),
  apiServer: await isRunning(pids.apiServer),
  folder: existsSync(folder),
});
const nothing = { etcd: false, apiServer: false, folder: false };

test("without the binaries, the error says how to get them", async () => {
  vi.stubEnv("PATH", "");
  vi.stubEnv("KUBEBUILDER_ASSETS", "/nowhere");
  const { message } = await failure(startApiServer());
  expect(message).toMatch(/kube-apiserver is neither in KUBEBUILDER_ASSETS \(\/nowhere\).*setup-envtest.*conda-forge/s);
});

describe.runIf(has("cluster"))("startApiServer", () => {
  const assets = () => dirname(tools.apiServer()!);
  const binaries = { etcd: tools.etcd(), "kube-apiserver": tools.apiServer() };

  test("serves CRDs from objects and folders at once, and leaves nothing after stop", async () => {
    vi.stubEnv("KUBEBUILDER_ASSETS", undefined);
    vi.stubEnv("PATH", `${process.env["PATH"]}:${assets()}`);
    const folder = newFolder();
    copyFileSync("examples/operator/playlist.crd.yaml", join(folder, "playlist.yaml"));
    writeFileSync(join(folder, "kustomization.yaml"), "resources: [playlist.yaml]\n");
    const toys: CustomResourceDefinition = {
      metadata: { name: "toys.example.com" },
      spec: {
        group: "example.com",
        scope: "Cluster",
        names: { kind: "Toy", plural: "toys" },
        versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
      },
    };
    const server = await startApiServer({ crds: [folder, toys], users: [{ name: "guest", token: "guest-token" }] });
    onTestFinished(server.stop);
    const { client, kubeconfig, url, certFile } = server;
    for (const name of ["toys", "playlists"]) {
      expect((await client.resource(await client.resolve(name)).list()).items).toEqual([]);
    }
    await client.resource(Pod).create({ metadata: { name: "a" }, spec: { containers: [{ name: "a", image: "a" }] } });
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${folder}`];
    expect((await run(tools.kubectl()!, [...flags, "get", "pods", "-oname"])).stdout).toBe("pod/a\n");
    const guest = await connect({ server: url, token: "guest-token", tls: { caFile: certFile } });
    expect(await failure(guest.resource(Pod).list())).toSatisfy(isForbidden);

    expect(await remains(server)).toEqual({ etcd: true, apiServer: true, folder: true });
    await Promise.all([server.stop(), server.stop()]);
    expect(await remains(server)).toEqual(nothing);
    expect((await failure(server.restart())).message).toContain("was stopped");
  });

  test.each([
    [{ apiServerArgs: ["--no-such-flag"] }, /kube-apiserver ended with code 1.*no-such-flag/s],
    [{ binaries: { ...binaries, etcd: "/nowhere/etcd" } }, /etcd could not run.*ENOENT/],
    [{ timeoutMs: 1 }, /not ready within 1 ms/],
    [{ crds: ["nowhere.yaml"] }, /nowhere.yaml: no such file/],
    [{ crds: ["package.json"] }, /package.json has no CustomResourceDefinition/],
    [{ crds: [Pod as any] }, /crds takes paths and CustomResourceDefinitions/],
  ])("explains a failed start, and cleans up: %#", async (options, message) => {
    const folder = newFolder();
    vi.stubEnv("TMPDIR", folder);
    expect((await failure(startApiServer({ binaries, ...options }))).message).toMatch(message);
    expect(readdirSync(folder)).toEqual([]);
    expect((await run("ps", ["-eww", "-o", "args="])).stdout).not.toContain(folder);
  });

  test.each(["ends without calling stop", "is killed with its process group"])(
    "leaves nothing when the runner %s",
    async (how) => {
      const isKilled = how.includes("killed");
      const runner = spawn(process.execPath, ["--import=tsx", "test/testing/abandon.ts", isKilled ? "stay" : ""], {
        env: { ...process.env, KUBEBUILDER_ASSETS: assets() },
        stdio: ["pipe", "pipe", "inherit"],
        detached: true,
      });
      onTestFinished(() => void runner.kill("SIGKILL"));
      const exited = once(runner, "exit");
      const traces = JSON.parse(`${(await once(runner.stdout, "data"))[0]}`);
      if (isKilled) process.kill(-runner.pid!, "SIGKILL");
      expect(await exited).toEqual(isKilled ? [null, "SIGKILL"] : [0, null]);
      await expect.poll(() => remains(traces), patiently).toEqual(nothing);
    },
  );
});
