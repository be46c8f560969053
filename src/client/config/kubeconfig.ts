// Mirrors client-go's tools/clientcmd: `Load` in loader.go, and `DirectClientConfig.ClientConfig` in client_config.go.
import { basename, dirname, resolve } from "node:path";
import { formatPath, KubewireError, type JsonValue } from "kubewire/runtime";
import { Place } from "../../core/input/place.js";
import { ConfigError } from "../../core/input/urls.js";
import { parseDocuments } from "../../yaml/documents.js";
import { readConfigFile } from "./files.js";
import type { Config, ExecPlugin, Impersonation, KubeconfigSource, OidcLogin } from "./settings.js";

/** A context as `kubectl config get-contexts` shows it. It holds no credentials. */
export interface KubeContext {
  /** What to pass to `connect` as `context`. */
  name: string;
  /** The name of the context's cluster in the kubeconfig. */
  cluster: string | undefined;
  /** The name of the context's user in the kubeconfig. */
  user: string | undefined;
  /** The context's default namespace. */
  namespace: string | undefined;
  /** Whether this is the `current-context`. */
  isCurrent: boolean;
}

/** A mapping in a kubeconfig, and the file to which the paths in it are relative. */
interface Section {
  place: Place;
  file?: string | undefined;
}

/** A string is the kubeconfig itself if it has several lines or starts with `{`. Otherwise it names a file. */
const isFileName = (source: KubeconfigSource): source is string =>
  typeof source === "string" && !/^\s*(\{|$)|[\r\n]\s*\S/.test(source);

/** What errors call a kubeconfig. Its content may hold credentials. */
export const sourceName = (source: KubeconfigSource | undefined): string =>
  source && isFileName(source) ? source : "the given kubeconfig";

function sectionOf(value: unknown, file?: string): Section {
  const place = new Place(value, (keys, problem) => {
    throw new ConfigError(`${sourceName(file)}: ${formatPath(keys) || "a kubeconfig"} ${problem}`);
  });
  return { place, file };
}

const folderOf = ({ file }: Section): string => dirname(file ?? "");

const text = ({ place }: Section, key: string): string | undefined => place.at(key).optionalText();

const required = (place: Place, key: string): string =>
  place.at(key).optionalText() ?? place.at(key).fail("is missing");

const textList = (place: Place): string[] => place.items().map((item) => item.text());

function path(section: Section, key: string): string | undefined {
  const name = text(section, key);
  return name && resolve(folderOf(section), name);
}

function base64(section: Section, key: string): string | undefined {
  const data = text(section, key);
  return data && (Buffer.from(data, "base64").toString() || section.place.at(key).fail("is not base64"));
}

async function readKubeconfig(source: KubeconfigSource): Promise<Section> {
  if (typeof source !== "string" && !(source instanceof Uint8Array)) return sectionOf(source);
  const file = isFileName(source) ? source : undefined;
  const content = file === undefined ? source : await readConfigFile("the kubeconfig", file);
  try {
    return sectionOf(parseDocuments(content, sourceName(file))[0]?.value, file);
  } catch (error) {
    throw error instanceof KubewireError ? new ConfigError(error.message) : error;
  }
}

const nameOf = (entry: Place): string => entry.at("name").optionalText() ?? "";

type Named = "cluster" | "user" | "context";

const entriesIn = ({ place }: Section, what: Named): Place[] => place.at(`${what}s`).items();

/** The first file that defines a name wins, whole. */
function findNamed(files: Section[], what: Named, name = ""): Section | undefined {
  for (const section of files) {
    const [entry, twin] = entriesIn(section, what).filter((candidate) => nameOf(candidate) === name);
    twin?.at("name").fail(`repeats ${JSON.stringify(name)}`);
    if (entry) return { ...section, place: entry.at(what) };
  }
  return undefined;
}

function missing(files: Section[], what: Named, name = ""): never {
  const known = files.flatMap((file) => entriesIn(file, what)).map(nameOf);
  throw new ConfigError(`the kubeconfig has no ${what} ${JSON.stringify(name)}; it has ${known.join(", ") || "none"}`);
}

function execPlugin(user: Section, cluster: Section): ExecPlugin {
  const [exec, extensions] = [user.place.at("exec"), cluster.place.at("extensions").items()];
  const [command, variables] = [required(exec, "command"), exec.at("env").items()];
  const extension = extensions.find((entry) => nameOf(entry) === "client.authentication.k8s.io/exec");
  return {
    apiVersion: required(exec, "apiVersion"),
    // A bare name is looked up on the PATH.
    command: basename(command) === command ? command : resolve(folderOf(user), command),
    args: textList(exec.at("args")),
    env: variables.map((entry) => ({ name: required(entry, "name"), value: "", ...entry.texts("value") })),
    ...exec.texts("interactiveMode", "installHint"),
    provideClusterInfo: exec.at("provideClusterInfo").flag(),
    clusterConfig: extension?.fields()["extension"] as JsonValue | undefined,
  };
}

function impersonation(user: Section): Impersonation | undefined {
  const extras = user.place.at("as-user-extra");
  const extra = Object.keys(extras.fields()).map((key): [string, string[]] => [key, textList(extras.at(key))]);
  const [name, uid, groups] = [text(user, "as"), text(user, "as-uid"), textList(user.place.at("as-groups"))];
  if (name) return { user: name, uid, groups, extra: Object.fromEntries(extra) };
  const isNeeded = uid || groups.length > 0 || extra.length > 0;
  return isNeeded ? user.place.at("as").fail("is needed to impersonate a uid, groups or extras") : undefined;
}

function oidcLogin({ place, file }: Section, user: string): OidcLogin | undefined {
  const provider = place.at("auth-provider");
  if (!provider.isSet) return undefined;
  if (nameOf(provider) !== "oidc") provider.fail("is supported only for oidc; use the provider's exec plugin");
  if (place.at("exec").isSet) provider.fail("cannot be combined with exec");
  const config = provider.at("config");
  for (const key of ["idp-issuer-url", "client-id"]) required(config, key);
  const names = ["idp-issuer-url", "client-id", "client-secret", "id-token", "refresh-token"];
  const texts = config.texts(...names, "idp-certificate-authority", "idp-certificate-authority-data");
  return { user, file: file && resolve(file), config: texts as Record<string, string> };
}

function authentication(user: Section, userName: string, cluster: Section): Partial<Config> {
  return {
    oidc: oidcLogin(user, userName),
    ...user.place.texts("token", "username", "password"),
    tokenFile: path(user, "tokenFile"),
    exec: user.place.at("exec").isSet ? execPlugin(user, cluster) : undefined,
    tls: {
      ca: base64(cluster, "certificate-authority-data"),
      caFile: path(cluster, "certificate-authority"),
      cert: base64(user, "client-certificate-data"),
      certFile: path(user, "client-certificate"),
      key: base64(user, "client-key-data"),
      keyFile: path(user, "client-key"),
      serverName: text(cluster, "tls-server-name"),
      insecureSkipVerify: cluster.place.at("insecure-skip-tls-verify").flag() || undefined,
    },
  };
}

const currentContext = (files: Section[]): string | undefined =>
  files.map((file) => text(file, "current-context")).find(Boolean);

export async function loadContexts(sources: KubeconfigSource[]): Promise<KubeContext[]> {
  const files = await Promise.all(sources.map(readKubeconfig));
  const names = new Set(files.flatMap((file) => entriesIn(file, "context")).map(nameOf));
  return [...names].map((name) => {
    const { cluster, user, namespace } = findNamed(files, "context", name)!.place.texts("cluster", "user", "namespace");
    return { name, cluster, user, namespace, isCurrent: name === (currentContext(files) ?? "") };
  });
}

/** A login as its file has it now. */
export async function reloadOidcLogin(file: string, user: string): Promise<OidcLogin | undefined> {
  const section = findNamed([await readKubeconfig(file)], "user", user);
  return section && oidcLogin(section, user);
}

/** Undefined if the files choose no context. */
export async function loadKubeconfig(sources: KubeconfigSource[], contextName?: string): Promise<Config | undefined> {
  const files = await Promise.all(sources.map(readKubeconfig));
  const name = contextName ?? currentContext(files);
  // A context, a cluster and a user may each go without a name.
  const context = findNamed(files, "context", name);
  if (!context) return name === undefined ? undefined : missing(files, "context", name);
  const clusterName = text(context, "cluster");
  const cluster = findNamed(files, "cluster", clusterName) ?? missing(files, "cluster", clusterName);
  const userName = text(context, "user") ?? "";
  const user = findNamed(files, "user", userName) ?? sectionOf({});
  const server = required(cluster.place, "server").replace(/^(?!\w+:\/\/)/, "http://");
  return {
    server,
    namespace: text(context, "namespace"),
    proxyUrl: text(cluster, "proxy-url"),
    compression: cluster.place.at("disable-compression").flag() ? false : undefined,
    impersonate: impersonation(user),
    // Like kubectl, send a kubeconfig's credentials only over TLS.
    ...(!/^http:/i.test(server) && authentication(user, userName, cluster)),
  };
}
