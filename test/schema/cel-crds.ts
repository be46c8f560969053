// Schemas of a `spec` that the API server installs, and others that it refuses for a rule or a default.
import { integer, list, object, open } from "../crd/support.js";

const text = { type: "string", maxLength: 20 };
const short = (items: object, more: object = {}) => list(items, { maxItems: 5, ...more });
const mapOf = (values: object) => ({ type: "object", maxProperties: 5, additionalProperties: values });
export const ruled = (schema: object, ...rules: (string | object)[]) => ({
  ...schema,
  "x-kubernetes-validations": rules.map((rule) => (typeof rule === "string" ? { rule } : rule)),
});
const resource = (properties: object = {}) => object(properties, { ...open, "x-kubernetes-embedded-resource": true });
const item = object({ name: text, size: integer }, { required: ["name"] });
const byName = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] };

const spec = object({
  n: integer,
  s: text,
  "max-size": integer,
  namespace: text,
  at: { type: "string", format: "date-time" },
  port: { "x-kubernetes-int-or-string": true, maxLength: 20 },
  one: item,
  other: item,
  items: short(item),
  byKey: mapOf(item),
  free: open,
  inner: resource(),
});

const validRules = String.raw`
  self.max__dash__size > .5 && self.__namespace__ == self.namespace
  self.items.all(x, x.size > 0 && self.byKey.exists(k, v, v.name == k))
  self.items.map(self, self.name).all(x, x.size() > 0)
  self.items.filter(x, has(x.size))[0].size != self.byKey.anything.size
  self.?one.size.orValue(0) == self.items[?0].?size.or(optional.of(1)).value()
  self.?one.optMap(x, x.name).hasValue() && self.?one.optFlatMap(x, x.?size).hasValue()
  self.items.transformMap(i, x, x)[0].size == self.byKey.transformMapEntry(k, v, {v.name: v}).a.size
  dyn(self).typo == 1 && self.port.anything == 1
  type(self.port) == string ? self.port.endsWith('%') : self.port > 1
  type(self.at) == google.protobuf.Timestamp && self.at != null && self.one != null
  self.inner.kind == 'Pod' && self.inner.metadata.name != ''
  [?self.?n, 1] == [1] && {?'a': self.?n} == {} && [].size() == 0
  r'\' == '\\' && br'\' == b'\\' && .self.n == -9223372036854775808
  self.items.all(prototype, prototype.size > (self.n > 0 ? .self.n : 0))
  self.n == 1 in [true]
  '%s %d'.format([self.s, self.n]) != '' // a comment
  self.items.all(ip, ip.size > 0 && ip.isCanonical(self.s))
  google.protobuf.Duration{seconds: 1} == duration('1s')`;

const invalidRules = String.raw`
  self.n <=  → does not parse
  self.n = 1 → does not parse
  self.n < 9223372036854775808 → does not parse
  has(self) → does not parse
  self.items.all(x.y, true) → does not parse
  self.typo > 0 → there is no field typo
  self.N > 0 → did you mean n?
  self.max-size > 0 → did you mean max__dash__size?
  has(self.one.typo) → there is no field typo
  self.n > oldSelf.typo → there is no field typo
  self.?one.?typo.hasValue() → there is no field typo
  self.?one.value().typo == 1 → there is no field typo
  self.?one.optMap(x, x.typo).hasValue() → there is no field typo
  self.items.all(x, self.items.exists(y, y.typo == x.name)) → there is no field typo
  self.items.filter(x, true).map(x, x)[0].typo == 1 → there is no field typo
  self.byKey.all(k, v, v.typo == 1) → there is no field typo
  self.byKey['a'].typo == 1 → there is no field typo
  (self.n > 0 ? self.one : oldSelf.one).typo == 1 → there is no field typo
  has(self.free) → there is no field free
  has(self.inner.metadata.labels) → there is no field labels
  self.s.length > 0 → string has no field length
  n > 0 → there is no variable n
  self.items.all(x, true) && x.size > 0 → there is no variable x
  novel(self.n) → there is no function novel
  self.s.toLowerCase() == '' → there is no function toLowerCase
  self.s.startsWith(1) → string.startsWith(int)
  self.items.contains(1) → list<object>.contains(int)
  self.n == '1' → the operator == for (int, string)
  self.n + 1.0 > 0 → the operator + for (int, double)
  self.s != null → the operator != for (string, null)
  self.one == self.other → the operator == for (object, object)
  self.items.all(x, x.name) → must be of type bool
  self.n in [1, 'a'] → cannot mix int and string
  self.s.matches('(?=a)') → the argument of matches() is wrong
  self.at + duration('1d') > self.at → the argument of duration() is wrong
  self.at > timestamp('2020-01-01') → the argument of timestamp() is wrong
  self.n > int(double('x')) → the argument of double() is wrong
  '%d'.format([self.s]) != '' → %d cannot print a value of type string
  '%s %s'.format([self.s]) != '' → it has 2 clauses for 1 values
  self.n → must give a bool, not int
  self.?n → must give a bool, not optional<int>
  self.port → must give a bool, not dyn`;

const linesOf = (source: string) => source.trim().split(/\s*\n\s*/);

export const installable: [name: string, spec: object][] = [
  ...linesOf(validRules).map((rule): [string, object] => [rule, ruled(spec, rule)]),
  ["an optional oldSelf", ruled(spec, { rule: "oldSelf.value().n > oldSelf.?n.orValue(0)", optionalOldSelf: true })],
  ["oldSelf in a keyed list", short(ruled(item, "self == oldSelf"), byName)],
  ["oldSelf in a map", mapOf(ruled(item, "self == oldSelf"))],
  ["a fieldPath into a map", ruled(spec, { rule: "true", fieldPath: ".byKey['a.b'].size" })],
  ["a rule below an untyped field", ruled(object({ "a b": ruled(integer, "self > 0") }), "true")],
  ["a rule on metadata", ruled(resource({ metadata: ruled({ type: "object" }, "self.name != ''") }), "true")],
  ["a default that passes a rule", { ...ruled(integer, "self > 0 && self == oldSelf"), default: 1 }],
  ["a default with a repeat", short(integer, { "x-kubernetes-list-type": "set", default: [1, 1] })],
  ["a default with kept fields", object({}, { ...open, default: { a: 1 } })],
  ["a default in metadata", resource({ metadata: { type: "object", default: { labels: { a: "b" } } } })],
  ["a wrong default of a map's values", mapOf({ ...integer, minimum: 1, default: 0 })],
];

export const uninstallable: [name: string, spec: object, fault: string][] = [
  ...linesOf(invalidRules).map((line): [string, object, string] => {
    const [rule, fault] = line.split(" → ");
    return [rule, ruled(spec, rule), fault];
  }),
  ["a broken messageExpression", ruled(spec, { rule: "true", messageExpression: "'a' +" }), "does not parse"],
  ["a typo in a messageExpression", ruled(spec, { rule: "true", messageExpression: "self.typo" }), "no field typo"],
  ["a number for a message", ruled(spec, { rule: "true", messageExpression: "self.n" }), "must give a string"],
  ["a message of two lines", ruled(spec, { rule: "true", message: "a\nb" }), "message must not have line breaks"],
  ["an unknown reason", ruled(spec, { rule: "true", reason: "Bad" }), "reason must be one of"],
  ["a fieldPath to nothing", ruled(spec, { rule: "true", fieldPath: ".one.typo" }), "fieldPath must name"],
  ["a fieldPath with an index", ruled(spec, { rule: "true", fieldPath: ".items[0]" }), "fieldPath must name"],
  [
    "an optional oldSelf as a value",
    ruled(integer, { rule: "self > oldSelf", optionalOldSelf: true }),
    "optional<int>",
  ],
  ["optionalOldSelf without oldSelf", ruled(integer, { rule: "true", optionalOldSelf: true }), "needs a rule that"],
  ["oldSelf in an atomic list", short(object({ a: ruled(integer, "self == oldSelf") })), "cannot use oldSelf"],
  ["a rule on an untyped value", ruled(open, "true"), "needs a schema with a type"],
  ["a rule on a list of untyped values", ruled(short(open), "true"), "needs a schema with a type"],
  ["a default below the minimum", { ...integer, minimum: 1, default: 0 }, "spec.default must be >= 1"],
  ["a default of another type", short({ ...text, default: 1 }), "items.default must be of type string"],
  ["a default with an unknown field", { ...item, default: { name: "a", typo: 1 } }, "default.typo is not a known"],
  ["a default that breaks a rule", { ...ruled(integer, "self > 0"), default: 0 }, "failed rule: self > 0"],
  ["a default that breaks a transition rule", { ...ruled(integer, "self > oldSelf"), default: 0 }, "failed rule"],
  ["a default that breaks a rule below", object({ a: ruled(integer, "self > 0") }, { default: { a: 0 } }), "default.a"],
  [
    "a default that leans on another",
    object({ a: { ...integer, default: 1 } }, { required: ["a"], default: {} }),
    "default.a is required",
  ],
];
