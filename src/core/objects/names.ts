// Names and keys. The rules are those of apimachinery's pkg/util/validation/validation.go. Each test of length comes
// first, so that no expression meets a long input.
import { KubewireError } from "kubewire/runtime";

const label = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
const labelPattern = new RegExp(`^${label}$`);
const subdomainPattern = new RegExp(`^${label}(?:\\.${label})*$`);
const wordPattern = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;

export const isDnsLabel = (text: string): boolean => text.length <= 63 && labelPattern.test(text);

export const isDnsSubdomain = (text: string): boolean => text.length <= 253 && subdomainPattern.test(text);

/** An RFC 1035 label, as versions and plurals are. */
export const isLetterLabel = (text: string): boolean => isDnsLabel(text) && text >= "a";

export const isKindName = (text: string): boolean => /^[-\w]+$/.test(text) && isLetterLabel(text.toLowerCase());

const isWord = (text: string): boolean => text.length <= 63 && wordPattern.test(text);

export const isLabelValue = (text: string): boolean => text === "" || isWord(text);

/** A label's key or a finalizer: a word, perhaps after a domain and a slash. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf("/");
  return slash < 0 ? isWord(text) : isDnsSubdomain(text.slice(0, slash)) && isWord(text.slice(slash + 1));
}

export const joinKey = (name: string, namespace?: string): string => (namespace ? `${namespace}/${name}` : name);

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export const keyOf = ({ metadata }: { metadata: { name: string; namespace?: string | undefined } }): string =>
  joinKey(metadata.name, metadata.namespace);

/** The reverse of `keyOf`. */
export function splitKey(key: string): { name: string; namespace: string | undefined } {
  const slash = key.indexOf("/");
  return { name: key.slice(slash + 1), namespace: slash < 0 ? undefined : key.slice(0, slash) };
}

/** The core group has no name, and goes by its version alone. */
export const apiVersionOf = (group: string | undefined, version: string): string =>
  group ? `${group}/${version}` : version;

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf("/");
  return { group: apiVersion.slice(0, Math.max(0, slash)), version: apiVersion.slice(slash + 1) };
}

/** Of a release such as `1.34` or `v1.34.3-gke.1`. */
export function minorOf(release: string): number {
  const minor = /^v?1\.(\d+)(?:$|[.+-])/.exec(release)?.[1];
  if (!minor) throw new KubewireError(`expected a Kubernetes release such as 1.34, got ${JSON.stringify(release)}`);
  return Number(minor);
}
