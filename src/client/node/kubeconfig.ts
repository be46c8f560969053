import { basename } from "node:path";
import { KubewireError } from "../../runtime/errors.js";
import type { JsonValue } from "../../runtime/types.js";
import type { Config, ExecPlugin, Impersonation } from "../config.js";
import { ConfigError } from "../errors.js";
import { readConfigFile } from "./files.js";
import { Section } from "./section.js";

async function readKubeconfig(file: string): Promise<Section> {
  const [bytes, { parseDocuments }] = await Promise.all([
    readConfigFile("the kubeconfig", file),
    import("../../yaml/documents.js"),
  ]);
  try {
    return new Section(parseDocuments(bytes, file)[0]?.value, file);
  } catch (error) {
    throw error instanceof KubewireError ? new ConfigError(error.message) : error;
  }
}

/** The first file that defines a name wins, whole. */
function findNamed(files: Section[], what: "cluster" | "user" | "context", name: string): Section {
  for (const file of files) {
    const [entry, twin] = file.sections(`${what}s`).filter((candidate) => candidate.text("name") === name);
    if (twin) twin.fail("name", `repeats ${JSON.stringify(name)}`);
    if (entry) return entry.section(what);
  }
  const known = files.flatMap((file) => file.sections(`${what}s`).map((entry) => entry.text("name")));
  throw new ConfigError(`the kubeconfig has no ${what} ${JSON.stringify(name)}; it has ${known.join(", ") || "none"}`);
}

function execPlugin(exec: Section, cluster: Section): ExecPlugin {
  const command = exec.text("command") ?? exec.fail("command", "is missing");
  const extension = cluster
    .sections("extensions")
    .find((entry) => entry.text("name") === "client.authentication.k8s.io/exec");
  return {
    apiVersion: exec.text("apiVersion") ?? exec.fail("apiVersion", "is missing"),
    // A bare name is looked up on the PATH.
    command: basename(command) === command ? command : exec.path("command")!,
    args: exec.texts("args"),
    env: exec.sections("env").map((entry) => ({
      name: entry.text("name") ?? entry.fail("name", "is missing"),
      value: entry.text("value") ?? "",
    })),
    interactiveMode: exec.text("interactiveMode"),
    installHint: exec.text("installHint"),
    provideClusterInfo: exec.flag("provideClusterInfo"),
    clusterConfig: extension?.fields["extension"] as JsonValue | undefined,
  };
}

function impersonation(user: Section): Impersonation | undefined {
  const extras = user.section("as-user-extra");
  const extra = Object.keys(extras.fields).map((key): [string, string[]] => [key, extras.texts(key)]);
  const [name, uid, groups] = [user.text("as"), user.text("as-uid"), user.texts("as-groups")];
  if (name) return { user: name, uid, groups, extra: Object.fromEntries(extra) };
  if (uid || groups.length > 0 || extra.length > 0) user.fail("as", "is needed to impersonate a uid, groups or extras");
  return undefined;
}

function authentication(user: Section, cluster: Section): Partial<Config> {
  if (user.fields["auth-provider"]) user.fail("auth-provider", "is not supported; use the provider's exec plugin");
  return {
    token: user.text("token"),
    tokenFile: user.path("tokenFile"),
    username: user.text("username"),
    password: user.text("password"),
    exec: user.fields["exec"] ? execPlugin(user.section("exec"), cluster) : undefined,
    tls: {
      ca: cluster.base64("certificate-authority-data"),
      caFile: cluster.path("certificate-authority"),
      cert: user.base64("client-certificate-data"),
      certFile: user.path("client-certificate"),
      key: user.base64("client-key-data"),
      keyFile: user.path("client-key"),
      serverName: cluster.text("tls-server-name"),
      insecureSkipVerify: cluster.flag("insecure-skip-tls-verify"),
    },
  };
}

/** Undefined if the files choose no context. */
export async function loadKubeconfig(paths: string[], contextName?: string): Promise<Config | undefined> {
  const files = await Promise.all(paths.map(readKubeconfig));
  const name = contextName ?? files.map((file) => file.text("current-context")).find(Boolean);
  if (name === undefined) return undefined;
  const context = findNamed(files, "context", name);
  const cluster = findNamed(files, "cluster", context.text("cluster") ?? context.fail("cluster", "is missing"));
  const userName = context.text("user");
  const user = userName ? findNamed(files, "user", userName) : new Section({}, "");
  const server = cluster.text("server") ?? cluster.fail("server", "is missing");
  return {
    server: server.includes("://") ? server : `https://${server}`,
    namespace: context.text("namespace"),
    proxyUrl: cluster.text("proxy-url"),
    compression: cluster.flag("disable-compression") ? false : undefined,
    impersonate: impersonation(user),
    // Like kubectl, send a kubeconfig's credentials only over TLS.
    ...(!/^http:/i.test(server) && authentication(user, cluster)),
  };
}
