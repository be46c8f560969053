export const joinKey = (name: string, namespace?: string): string => (namespace ? `${namespace}/${name}` : name);

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export const keyOf = ({ metadata }: { metadata: { name: string; namespace?: string } }): string =>
  joinKey(metadata.name, metadata.namespace);

/** The reverse of `keyOf`. */
export function splitKey(key: string): { name: string; namespace: string | undefined } {
  const slash = key.indexOf("/");
  return { name: key.slice(slash + 1), namespace: slash < 0 ? undefined : key.slice(0, slash) };
}
