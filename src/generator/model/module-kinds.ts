// Which of a Go module's messages are kinds, and how each is served.
import { apiVersionOf } from "../../core/objects/names.js";
import type { PackageFacts } from "../read/facts.js";
import { isListKind, type Message } from "./api.js";
import { kindsIn } from "./queries.js";
import { restFactsOf, statedPlural, type RestFacts, type TypeMeta } from "./resources.js";
import type { KindInfo, Module } from "./types.js";

/** A resource that a server's discovery lists. */
export type Served = TypeMeta & RestFacts;

export interface KindContext {
  /** The module's packages and the built-in ones. A marker may name a type in any of them. */
  packages: PackageFacts[];
  served: Served[] | undefined;
  /** Takes the rest of a sentence that starts with the message's name. */
  warn(problem: string): void;
}

const protobufType = "application/vnd.kubernetes.protobuf";

const typeMetaOf = ({ group, version }: PackageFacts, kind: string): TypeMeta => ({
  apiVersion: apiVersionOf(group, version!),
  kind,
});

/** Finds the kind of a Go type that a marker in `from` names, as `Name` or as `<import path>.Name`. */
function kindNamed(goName: string, from: PackageFacts, packages: PackageFacts[]): TypeMeta | undefined {
  const dot = goName.lastIndexOf(".");
  const owner = dot < 0 ? from : packages.find(({ importPath }) => importPath === goName.slice(0, dot));
  const name = goName.slice(dot + 1);
  return owner?.group !== undefined && Object.hasOwn(owner.messages, name) ? typeMetaOf(owner, name) : undefined;
}

/** Of a kind's resources, the one with the most verbs. The others are actions that take the kind. */
function discovered({ apiVersion, kind }: TypeMeta, served: Served[]): RestFacts | undefined {
  const matches = served.filter((each) => each.apiVersion === apiVersion && each.kind === kind);
  const [fullest] = matches.sort((a, b) => b.verbs.length - a.verbs.length);
  if (!fullest) return undefined;
  const { plural, scope, verbs, allNamespacesVerbs, subresources } = fullest;
  return { plural, scope, verbs: verbs.toSorted(), allNamespacesVerbs: allNamespacesVerbs.toSorted(), subresources };
}

function restFacts({ name, owner, client }: Message, { packages, served, warn }: KindContext): RestFacts | undefined {
  const own = typeMetaOf(owner, name);
  const fromCluster = served && discovered(own, served);
  if (fromCluster || !client) return fromCluster;
  const facts = restFactsOf(own, client, (goName) => kindNamed(goName, owner, packages), warn);
  if (!facts) return undefined;
  if (served) warn("is not served by the cluster, so its REST facts come from its markers");
  // Such a name is often a plural already, and client-gen was told so on its command line.
  if (/[^aiosu]s$/.test(name) && facts.plural.endsWith("ses") && !statedPlural(client))
    warn(`gets the plural "${facts.plural}" by client-gen's rule; if the server has another, add --from-cluster`);
  return facts;
}

function listKindOf({ name, fullName, owner }: Message): string | undefined {
  const facts = owner.messages[`${name}List`];
  return facts && isListKind({ ...facts, name: `${name}List`, fullName: `${fullName}List`, owner })
    ? `${name}List`
    : undefined;
}

/** Undefined for a message that is not a kind. */
export function kindOf(message: Message, context: KindContext): KindInfo | undefined {
  const { name: kind, owner, typeMeta, client } = message;
  const { group, version } = owner;
  if (!typeMeta) {
    if (client) context.warn("is marked +genclient, but has no TypeMeta that can be read");
    return undefined;
  }
  if (group === undefined || version === undefined) {
    context.warn("is not a kind, because its package names no valid API group and version");
    return undefined;
  }
  const facts = { apiVersion: apiVersionOf(group, version), group, version, kind };
  if (isListKind(message)) return { facts: { ...facts, isList: true }, hasCatalog: true };
  const rest = restFacts(message, context);
  if (!rest) return { facts, hasCatalog: true };
  const list = rest.verbs.includes("list") ? listKindOf(message) : undefined;
  const contentTypes = ["application/json", protobufType, "application/yaml"];
  return { facts: { ...facts, listKind: list, ...rest, contentTypes }, list, hasCatalog: true };
}

/** Keeps the client from asking for protobuf unless it can read both an object and a list. */
export function limitContentTypes({ declarations }: Module): void {
  const structs = kindsIn(declarations);
  for (const { protobuf, kind } of structs) {
    const { facts, list } = kind!;
    if (!("contentTypes" in facts)) continue;
    const canReadLists = !facts.verbs.includes("list") || structs.find(({ name }) => name === list)?.protobuf;
    if (protobuf && canReadLists) continue;
    kind!.facts = { ...facts, contentTypes: facts.contentTypes.filter((type) => type !== protobufType) };
  }
}
