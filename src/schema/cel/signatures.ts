// The operators and functions that the API server gives to a CRD's rules, with their types.
import { dyn, type, type Type } from "./types.js";

/** The minor release of Kubernetes that the table below describes. A later one may have more functions. */
export const describedMinor = 36;

/** One way to call a function. A method's receiver is its first parameter. */
export interface Signature {
  isMethod: boolean;
  params: Type[];
  result: Type;
}

const forEach = (types: string, signature: string): string[] =>
  types.split(" ").map((name) => signature.replaceAll("T", name));

const numbers = "int uint double";
const orderedTypes = `${numbers} bool string bytes duration timestamp`;
const formatNames = "dns1123Label dns1123Subdomain dns1035Label"
  .split(" ")
  .flatMap((name) => [name, `${name}Prefix`])
  .concat("qualifiedName", "labelValue", "uri", "uuid", "byte", "date", "datetime");

/** `(a, b) c` takes `a` and `b`, and gives `c`. `a.(b) c` is a method of `a`. `A` and `B` stand for any type. */
const table: Record<string, string[]> = {
  "?:": ["(bool, A, A) A"],
  "&& ||": ["(bool, bool) bool"],
  "!_": ["(bool) bool"],
  "-_": forEach("int double", "(T) T"),
  "== !=": ["(A, A) bool"],
  "< <= > >=": [
    ...forEach(orderedTypes, "(T, T) bool"),
    ...numbers.split(" ").flatMap((other) => forEach(numbers, `(T, ${other}) bool`)),
  ],
  "+": [
    ...forEach(`${numbers} string bytes duration list<A>`, "(T, T) T"),
    "(timestamp, duration) timestamp",
    "(duration, timestamp) timestamp",
  ],
  "-": [
    ...forEach(`${numbers} duration`, "(T, T) T"),
    "(timestamp, duration) timestamp",
    "(timestamp, timestamp) duration",
  ],
  "* /": forEach(numbers, "(T, T) T"),
  "%": forEach("int uint", "(T, T) T"),
  in: ["(A, list<A>) bool", "(A, map<A,B>) bool"],
  "[]": [
    "(list<A>, int) A",
    "(map<A,B>, A) B",
    "(optional<list<A>>, int) optional<A>",
    "(optional<map<A,B>>, A) optional<B>",
  ],
  "[?]": [
    ...forEach("list<A> optional<list<A>>", "(T, int) optional<A>"),
    ...forEach("map<A,B> optional<map<A,B>>", "(T, A) optional<B>"),
  ],

  type: ["(A) type"],
  dyn: ["(A) dyn"],
  bool: forEach("bool string", "(T) bool"),
  bytes: forEach("bytes string", "(T) bytes"),
  double: forEach(`${numbers} string`, "(T) double"),
  int: forEach(`${numbers} string duration timestamp`, "(T) int"),
  uint: forEach(`${numbers} string`, "(T) uint"),
  string: forEach(`${orderedTypes} IP CIDR`, "(T) string"),
  duration: forEach("duration string int", "(T) duration"),
  timestamp: forEach("timestamp string int", "(T) timestamp"),
  size: ["(T) int", "T.() int"].flatMap((form) => forEach("string bytes list<A> map<A,B>", form)),

  "getFullYear getMonth getDayOfYear getDayOfMonth getDate getDayOfWeek": [
    "timestamp.() int",
    "timestamp.(string) int",
  ],
  "getHours getMinutes getSeconds getMilliseconds": ["timestamp.() int", "timestamp.(string) int", "duration.() int"],

  "contains startsWith endsWith": ["string.(string) bool"],
  matches: ["string.(string) bool", "(string, string) bool"],
  find: ["string.(string) string"],
  "findAll split": ["string.(string) list<string>", "string.(string, int) list<string>"],
  charAt: ["string.(int) string"],
  "indexOf lastIndexOf": ["string.(string) int", "string.(string, int) int", "list<A>.(A) int"],
  "lowerAscii upperAscii trim": ["string.() string"],
  replace: ["string.(string, string) string", "string.(string, string, int) string"],
  substring: ["string.(int) string", "string.(int, int) string"],
  join: ["list<string>.() string", "list<string>.(string) string"],
  format: ["string.(list<dyn>) string"],
  "strings.quote": ["(string) string"],

  isSorted: forEach(orderedTypes, "list<T>.() bool"),
  sum: forEach(`${numbers} duration`, "list<T>.() T"),
  "min max": forEach(orderedTypes, "list<T>.() T"),
  sort: forEach(orderedTypes, "list<T>.() list<T>"),
  slice: ["list<A>.(int, int) list<A>"],
  flatten: ["list<list<A>>.() list<A>", "list<dyn>.(int) list<dyn>"],
  "distinct reverse": ["list<A>.() list<A>"],
  "lists.range": ["(int) list<int>"],
  "sets.contains sets.equivalent sets.intersects": ["(list<A>, list<A>) bool"],

  "optional.of optional.ofNonZeroValue": ["(A) optional<A>"],
  "optional.none": ["() optional<A>"],
  "optional.unwrap": ["(list<optional<A>>) list<A>"],
  unwrapOpt: ["list<optional<A>>.() list<A>"],
  "first last": ["list<A>.() optional<A>"],
  hasValue: ["optional<A>.() bool"],
  value: ["optional<A>.() A"],
  or: ["optional<A>.(optional<A>) optional<A>"],
  orValue: ["optional<A>.(A) A"],

  "isURL isIP isCIDR isQuantity ip.isCanonical": ["(string) bool"],
  url: ["(string) URL"],
  "getScheme getHost getHostname getPort getEscapedPath": ["URL.() string"],
  getQuery: ["URL.() map<string,list<string>>"],
  ip: ["(string) IP", "CIDR.() IP"],
  family: ["IP.() int"],
  "isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast": ["IP.() bool"],
  cidr: ["(string) CIDR"],
  containsIP: forEach("string IP", "CIDR.(T) bool"),
  containsCIDR: forEach("string CIDR", "CIDR.(T) bool"),
  prefixLength: ["CIDR.() int"],
  masked: ["CIDR.() CIDR"],

  quantity: ["(string) Quantity"],
  sign: ["(Quantity) int"],
  isInteger: ["Quantity.() bool"],
  asInteger: ["Quantity.() int"],
  asApproximateFloat: ["Quantity.() double"],
  "add sub": forEach("Quantity int", "Quantity.(T) Quantity"),
  semver: ["(string) Semver", "(string, bool) Semver"],
  isSemver: ["(string) bool", "(string, bool) bool"],
  "major minor patch": ["Semver.() int"],
  "isGreaterThan isLessThan": forEach("Quantity Semver", "T.(T) bool"),
  compareTo: forEach("Quantity Semver", "T.(T) int"),

  [formatNames.map((name) => `format.${name}`).join(" ")]: ["() Format"],
  "format.named": ["(string) optional<Format>"],
  validate: ["Format.(string) optional<list<string>>"],
};

const byName = new Map(
  Object.entries(table).flatMap(([names, texts]) => names.split(" ").map((name) => [name, texts] as const)),
);

function readType(text: string): Type {
  const [, name, inner] = /^(\w+)(?:<(.*)>)?$/.exec(text)!;
  // Only a map has two parameters, and its key has none.
  const params = name === "map" ? inner!.split(/,(.*)/, 2) : inner ? [inner] : [];
  return name === "dyn" ? dyn : type(name!, ...params.map(readType));
}

function readSignature(text: string): Signature {
  const [, receiver, args, result] = /^(?:(.+)\.)?\((.*)\) (.+)$/.exec(text)!;
  const params = [receiver, ...args!.split(", ")].filter((param) => param) as string[];
  return { isMethod: receiver !== undefined, params: params.map(readType), result: readType(result!) };
}

const read = new Map<string, Signature[]>();

/** Whether the server has a function, method or operator of this name. */
export const isFunction = (name: string): boolean => byName.has(name);

/** All the ways to call a function that `isFunction` knows. */
export const signaturesOf = (name: string): Signature[] =>
  read.get(name) ?? read.set(name, byName.get(name)!.map(readSignature)).get(name)!;
