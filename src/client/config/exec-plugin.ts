// Mirrors `Authenticator.refreshCredsLocked` in client-go's plugin/pkg/client/auth/exec/exec.go.
import { once } from "node:events";
import { isatty } from "node:tty";
import { isRecord } from "kubewire/runtime";
import { chunkReader, readAll, withSizeLimit } from "../../core/streams/chunks.js";
import { expiryMarginMs } from "../../core/async/timing.js";
import { ConfigError } from "../../core/input/urls.js";
import { parseDocuments } from "../../yaml/documents.js";
import { maxInputSize } from "../../yaml/limits.js";
import type { Config, ExecPlugin } from "./settings.js";
// Node runs a `.cmd` file only through a shell; this quotes the arguments for it.
import spawn from "cross-spawn";

export interface PluginCredentials {
  token: string | undefined;
  cert: string | undefined;
  key: string | undefined;
  expiresAt: number;
}

/** Long enough to log in through a browser. */
const timeLimitMs = 600_000;

function fail(plugin: ExecPlugin, problem: string): never {
  throw new ConfigError(`the credential plugin ${plugin.command} ${problem}`);
}

function pluginInput(plugin: ExecPlugin, config: Config, ca: string | undefined, interactive: boolean): string {
  const cluster = {
    server: config.server,
    "tls-server-name": config.tls?.serverName,
    "insecure-skip-tls-verify": config.tls?.insecureSkipVerify,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": config.proxyUrl,
    "disable-compression": config.compression === false || undefined,
    config: plugin.clusterConfig,
  };
  const spec = { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined };
  return JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec });
}

/** No error quotes the output, the arguments or the environment: any of them may hold a secret. */
function readOutput(plugin: ExecPlugin, output: Uint8Array): PluginCredentials {
  let value: unknown;
  try {
    value = parseDocuments(output, plugin.command)[0]?.value;
  } catch {
    // Refused below.
  }
  if (!isRecord(value)) fail(plugin, "did not print JSON or YAML");
  if (value["apiVersion"] !== plugin.apiVersion || !isRecord(value["status"])) {
    fail(plugin, `did not print an ExecCredential of ${plugin.apiVersion} with a status`);
  }
  const {
    token,
    clientCertificateData: cert,
    clientKeyData: key,
    expirationTimestamp,
  } = value["status"] as Record<string, string | undefined>;
  if (!token && !cert && !key) fail(plugin, "gave neither a token nor a certificate");
  const endsAt = expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity;
  if (Number.isNaN(endsAt)) fail(plugin, "gave an expirationTimestamp that is not a time");
  // A plugin that caches gives the same token until its very end, so asking again sooner would be in vain.
  return { token, cert, key, expiresAt: endsAt - Date.now() > expiryMarginMs ? endsAt - expiryMarginMs : endsAt };
}

export async function runExecPlugin(
  plugin: ExecPlugin,
  config: Config,
  ca: string | undefined,
  signal: AbortSignal,
): Promise<PluginCredentials> {
  if (!/^client\.authentication\.k8s\.io\/v1(beta1)?$/.test(plugin.apiVersion)) {
    fail(plugin, `has the apiVersion ${plugin.apiVersion}; use client.authentication.k8s.io/v1 or v1beta1`);
  }
  const interactive = plugin.interactiveMode !== "Never" && isatty(0);
  if (plugin.interactiveMode === "Always" && !interactive) fail(plugin, "needs a terminal on standard input");
  const env = {
    ...process.env,
    ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: pluginInput(plugin, config, ca, interactive),
  };
  // `spawn` would quote the value in its complaint.
  if ([plugin.args, Object.values(env)].join().includes("\0")) fail(plugin, "could not run: its input holds a NUL");
  const child = spawn(plugin.command, plugin.args ?? [], {
    env,
    signal,
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  // Unlike the option `timeout`, this timer does not outlive a program that never started.
  const timer = setTimeout(() => child.kill(), timeLimitMs);
  const limitedOutput = withSizeLimit(chunkReader(child.stdout), maxInputSize, () =>
    Object.assign(new Error(), { code: "E2BIG" }),
  );
  const [output, [exitCode, exitSignal]] = await Promise.all([readAll(limitedOutput), once(child, "close")])
    .catch(({ code }: NodeJS.ErrnoException) =>
      fail(plugin, code === "ENOENT" ? `was not found. ${plugin.installHint ?? ""}`.trim() : `could not run: ${code}`),
    )
    .finally(() => clearTimeout(timer));
  if (exitCode !== 0) fail(plugin, `failed with ${exitSignal ?? `exit code ${exitCode}`}`);
  return readOutput(plugin, output);
}
