// Which of a Go module's messages are kinds, and how each is served.
import { apiVersionOf, isKindName } from "../../core/objects/names.js";
import { withMostVerbs } from "../../core/objects/resources.js";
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
  /** Told of a kind that has a client, but that `served` lacks. */
  noteUnserved(kind: TypeMeta): void;
}

const protobufType = "application/vnd.kubernetes.protobuf";

/** The name under which a package registers a type, if it has just one, and no other kind has that name. */
function registeredName({ messages }: PackageFacts, typeName: string): string | undefined {
  const [name, second] = messages[typeName]!.kindNames ?? [];
  if (name === undefined || second !== undefined || !isKindName(name)) return undefined;
  const isTaken = Object.entries(messages).some(
    ([other, { typeMeta, kindNames = [] }]) => other !== typeName && typeMeta && [other, ...kindNames].includes(name),
  );
  return isTaken ? undefined : name;
}

const typeMetaOf = (owner: PackageFacts, typeName: string): TypeMeta => ({
  apiVersion: apiVersionOf(owner.group, owner.version!),
  kind: registeredName(owner, typeName) ?? typeName,
});

/** Finds the kind of a Go type that a marker in `from` names, as `Name` or as `<import path>.Name`. */
function kindNamed(goName: string, from: PackageFacts, packages: PackageFacts[]): TypeMeta | undefined {
  const dot = goName.lastIndexOf(".");
  const owner = dot < 0 ? from : packages.find(({ importPath }) => importPath === goName.slice(0, dot));
  const name = goName.slice(dot + 1);
  return owner?.group !== undefined && Object.hasOwn(owner.messages, name) ? typeMetaOf(owner, name) : undefined;
}

function discovered({ apiVersion, kind }: TypeMeta, served: Served[]): RestFacts | undefined {
  const matches = served.filter((each) => each.apiVersion === apiVersion && each.kind === kind);
  const [fullest] = withMostVerbs(matches);
  if (!fullest) return undefined;
  const { plural, scope, verbs, allNamespacesVerbs, subresources } = fullest;
  return { plural, scope, verbs: verbs.toSorted(), allNamespacesVerbs: allNamespacesVerbs.toSorted(), subresources };
}

function restFacts({ name, owner, client }: Message, context: KindContext): RestFacts | undefined {
  const { packages, served, warn, noteUnserved } = context;
  const own = typeMetaOf(owner, name);
  const fromCluster = served && discovered(own, served);
  if (fromCluster || !client) return fromCluster;
  const facts = restFactsOf(own, client, (goName) => kindNamed(goName, owner, packages), warn, name);
  if (!facts) return undefined;
  if (served) noteUnserved(own);
  // Such a name is often a plural already, and client-gen was told so on its command line.
  if (/[^aiosu]s$/.test(name) && facts.plural.endsWith("ses") && !statedPlural(client))
    warn(
      `gets the plural "${facts.plural}" by client-gen's rule${served ? "" : "; if the server has another, add --from-cluster"}`,
    );
  return facts;
}

function listTypeOf({ name, fullName, owner }: Message): string | undefined {
  const facts = owner.messages[`${name}List`];
  return facts && isListKind({ ...facts, name: `${name}List`, fullName: `${fullName}List`, owner })
    ? `${name}List`
    : undefined;
}

/** Undefined for a message that is not a kind. */
export function kindOf(message: Message, context: KindContext): KindInfo | undefined {
  const { name, owner, typeMeta, client, kindNames } = message;
  const { group, version } = owner;
  if (!typeMeta) {
    if (client) context.warn("is marked +genclient, but has no TypeMeta that can be read");
    return undefined;
  }
  if (group === undefined || version === undefined) {
    context.warn("is not a kind, because its package names no valid API group and version");
    return undefined;
  }
  const { apiVersion, kind } = typeMetaOf(owner, name);
  if (kindNames && kind === name) {
    const names = kindNames
      .map((each) => (each ? JSON.stringify(each) : "a name that cannot be read"))
      .join(" and as ");
    context.warn(`is registered with AddKnownTypeWithName as ${names}, but is bound only as the kind ${name}`);
  }
  const facts = { apiVersion, group, version, kind };
  if (isListKind(message)) return { facts: { ...facts, isList: true }, hasCatalog: true };
  const rest = restFacts(message, context);
  if (!rest) return { facts, hasCatalog: true };
  const list = rest.verbs.includes("list") ? listTypeOf(message) : undefined;
  const contentTypes = ["application/json", protobufType, "application/yaml"];
  const listKind = list && typeMetaOf(owner, list).kind;
  return { facts: { ...facts, listKind, ...rest, contentTypes }, list, hasCatalog: true };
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
