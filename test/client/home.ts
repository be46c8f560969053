import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { inspect } from "node:util";
import { afterAll, afterEach, beforeEach, vi } from "vitest";

export const root = mkdtempSync(join(tmpdir(), "kubewire-auth-"));
export let home: string;

/** Gives each test an empty home folder, and an environment that names no cluster. */
export function useScratchHome() {
  afterAll(() => rmSync(root, { recursive: true }));
  beforeEach(() => {
    home = mkdtempSync(join(root, "home-"));
    vi.stubEnv("HOME", home);
    const unset = "KUBECONFIG KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT POD_NAMESPACE NO_PROXY no_proxy";
    for (const name of unset.split(" ")) vi.stubEnv(name, "");
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    vi.useRealTimers();
  });
}

export function save(name: string, content: string | object) {
  const path = join(home, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

export const kubeconfigOf = (cluster: object, user: object, context: object = {}) => ({
  "current-context": "it",
  clusters: [{ name: "it", cluster }],
  users: [{ name: "it", user }],
  contexts: [{ name: "it", context: { cluster: "it", user: "it", ...context } }],
});
export const base64 = (text: string) => Buffer.from(text).toString("base64");
export const shown = (value: unknown) => inspect(value, { depth: Infinity, showHidden: true });
export const skipMinutes = (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);
export const execVersion = "client.authentication.k8s.io/v1";

/** A plugin that prints the status in `status.json` and logs each run. */
export function installPlugin(status: object) {
  save("status.json", status);
  const script = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >> "$FOLDER/runs"
printf %s "{\\"apiVersion\\":\\"${execVersion}\\",\\"kind\\":\\"ExecCredential\\",\\"status\\":$(cat "$FOLDER/$1")}"`;
  chmodSync(save("bin/plugin", script), 0o755);
  const env = [{ name: "FOLDER", value: home }];
  return {
    exec: { apiVersion: execVersion, command: "./bin/plugin", args: ["status.json"], env, interactiveMode: "Never" },
    runs: () => readFileSync(join(home, "runs"), "utf8").trim().split("\n"),
  };
}
