// Random CEL rules over one schema, and random values for it.
import fc from "fast-check";
import { list, object } from "../crd/support.js";

const words = (source: string) => source.trim().split(/\s+/);
const text = (format?: string) => ({ type: "string", maxLength: 40, ...(format && { format }) });
const short = (items: object, more: object = {}) => list(items, { maxItems: 4, ...more });
const [int, double, bool] = ["integer", "number", "boolean"].map((type) => ({ type }));

const ints = fc.oneof(
  fc.integer({ min: -3, max: 6 }),
  fc.constantFrom(1000, 1710037800, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)),
);
const doubles = fc.constantFrom(0, 0.5, -0.5, 2.5, 3, 1.015, 1e-5, 123456.789, 1e6, -1234567.125, 2 ** 52, 1e19, 1e300);
const strings = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'aab,A1 é\u0085\u00a0\ufeff\uffff😀\t\x01"\\%'), maxLength: 6 }),
  fc.constantFrom(
    ...words(`7 -0 +12 007 1.5 .5e1 1_0 0x1p-2 0x10 Inf nan 1e999 true T 18446744073709551615 1h -1.5us 1e3 100m 2Gi 1.2.3
      2562048h 2024-03-10T2:30:00,5+24:00 0000-01-01T00:00:00Z UTC utc PST Asia/Tokyo asia/tokyo +05:45 -0:30
      10.0.0.1 ::1 10.1.0.0/16 https://a.io:80/b?c=d#e HTTPS://a.io/b /a%20b`),
  ),
);
// Around changes of the clocks in New York, the tests' own zone, and elsewhere.
const times = fc
  .tuple(
    fc.constantFrom(
      ...words(
        "2024-03-10 2024-11-03 2024-03-31 2024-10-06 2024-12-31 2023-01-01 2000-02-29 1969-12-31 0001-01-01 9999-12-31",
      ),
    ),
    fc.constantFrom(...words("T00:00:00 T01:30:00 T02:30:00 T06:59:59 T07:00:00 T15:30:00 T23:59:59")),
    fc.constantFrom("", "", ".5", ".000001", ".123456789", ".9999999999"),
    fc.constantFrom("Z", "Z", "+00:00", "-05:00", "+05:45", "-00:30", "z"),
  )
  .map((parts) => parts.join(""));
const durations = fc.constantFrom(...words("0s 1ns -1500ns 1us 1.5ms -1.5s 59.999999999s 90m -25h 2562047h 2d 1w"));
const few = <T>(items: fc.Arbitrary<T>) => fc.array(items, { maxLength: 4 });

const fields: Record<string, [schema: object, values: fc.Arbitrary<unknown>]> = {
  i: [int, ints],
  d: [double, doubles],
  b: [bool, fc.boolean()],
  s: [text(), strings],
  s2: [text(), strings],
  t: [text("date-time"), times],
  t2: [text("date-time"), times],
  day: [text("date"), times.map((time) => time.slice(0, 10))],
  span: [text("duration"), durations],
  bytes: [text("byte"), fc.constantFrom("YWI=", "w6k=", "gA==", "/w==")],
  port: [{ "x-kubernetes-int-or-string": true, maxLength: 40 }, fc.oneof(ints, strings)],
  ints: [short(int), few(ints)],
  doubles: [short(double), few(doubles)],
  strings: [short(text()), few(strings)],
  spans: [short(text("duration")), few(durations)],
  set: [short(text(), { "x-kubernetes-list-type": "set" }), fc.shuffledSubarray(["a", "b", "😀"])],
  map: [
    { type: "object", maxProperties: 4, additionalProperties: int },
    fc.dictionary(fc.constantFrom("a", "b", "\uffff", "😀"), ints),
  ],
  maybe: [
    object({ i: int, s: { ...text(), nullable: true } }),
    fc.record({ i: ints, s: fc.option(strings) }, { requiredKeys: [] }),
  ],
};

const each = (names: string, form: string) => words(names).map((name) => form.replaceAll("@", name));
const forms = (source: TemplateStringsArray) => source.raw[0].trim().split(/\s*[;\n]\s*/);
const ordered = "int uint double string bytes time span bool";

/** For each type, the forms of an expression. `$int` is any expression of that type, and `$self` is the object. */
const grammar: Record<string, string[]> = {
  bool: [
    ...forms`
      $self.b; true; false; !($bool); ($bool && $bool); ($bool || $bool); has($self.maybe.s); has($self.map.a)
      ($int < $double); ($double >= $uint); ($uint > $int); (dyn($int) == $double); ($self.port == $int); ($self.port > $int)
      ($int in $ints); ($string in $map); ($string in $strings); ($self.set == $self.set); ($self.set == $strings)
      $ints.all(x, x > $int); $ints.exists(x, $int / x > 0); $ints.exists_one(x, x == $int); $ints.all(i, x, i <= x)
      $map.exists(k, k < $string); $map.all(k, v, v != $int); $strings.isSorted(); $spans.isSorted(); $maybeInt.hasValue()
      $string.contains($string); $string.startsWith($string); $string.endsWith($string); $string.matches($pattern)
      sets.contains($ints, $ints); sets.intersects($strings, $strings); sets.equivalent($ints, $ints); bool($string)
      (type($self.port) == string); (type($time) == google.protobuf.Timestamp); (type($any) == type($any))
      isQuantity($string); isIP($string); isCIDR($string); isURL($string); isSemver($string, true)
      (url($string) == url($string)); optional.ofNonZeroValue($any).hasValue()`,
    ...["<", "<=", ">"].flatMap((operator) => each(ordered, `($@ ${operator} $@)`)),
    ...each(`${ordered} ints map maybeInt`, "($@ == $@)"),
  ],
  int: [
    ...forms`
      $self.i; 0; 1; 2; (-1); 0x10; (-9223372036854775808); $self.maybe.i; $self.map.a; (-($int)); $ints[$int]; $map[$string]
      $ints.sum(); $ints.min(); $ints.max(); $ints.indexOf($int); $maybeInt.orValue($int); $maybeInt.value()
      $string.indexOf($string); $string.indexOf($string, $int); $string.lastIndexOf($string); $string.lastIndexOf($string, $int)`,
    ...each("+ - * / %", "($int @ $int)"),
    ...each("uint double string time span", "int($@)"),
    ...each("string bytes ints map", "size($@)"),
    ...each("Hours Minutes Seconds Milliseconds", "$span.get@()"),
    ...["", "$zone"].flatMap((zone) =>
      each(
        "FullYear Month Date DayOfMonth DayOfWeek DayOfYear Hours Minutes Seconds Milliseconds",
        `$time.get@(${zone})`,
      ),
    ),
  ],
  uint: [
    ...forms`1u; 0u; 18446744073709551615u; uint($int); uint($double); uint($string)`,
    ...each("+ - * / %", "($uint @ $uint)"),
  ],
  double: [
    ...forms`$self.d; .5; 1e6; 0.0; 2.5e-7; (-($double)); double($int); double($uint); double($string); $self.doubles.sum(); $self.doubles.max()`,
    ...each("+ - * /", "($double @ $double)"),
  ],
  string: [
    ...forms`
      $self.s; $self.s2; ''; 'a'; ","; '\uffff'; '😀'; r'\'; '''\x41\101'''; $self.?maybe.s.orValue($string); ($string + $string)
      $string.trim(); $string.lowerAscii(); $string.upperAscii(); $string.charAt($int); $string.substring($int)
      $string.substring($int, $int); $string.replace($string, $string); $string.replace($string, $string, $int)
      $string.find($pattern); $strings.join($string); $strings.min(); $strings.max(); strings.quote($string); string($self.port)
      '%s'.format([$any]); '%s'.format([[$any, $any]]); '%d|%x|%o|%b'.format([$int, $int, $uint, $bool]); '%X%%'.format([$string])
      '%f'.format([$double]); '%.0f %.2f'.format([$double, $double]); '%e'.format([$double]); '%.20e'.format([$double])`,
    ...each(ordered, "string($@)"),
  ],
  bytes: forms`$self.bytes; b''; b'é\xff'; br'\'; bytes($string); ($bytes + $bytes)`,
  time: forms`
    $self.t; $self.t2; $self.day; timestamp('2024-03-10T02:30:00.000001-05:00'); timestamp($int); timestamp($self.s)
    ($time + $span); ($span + $time); ($time - $span); [$time, $time].max()`,
  span: forms`$self.span; duration('1m'); duration('-1ns'); duration($self.s); ($span + $span); ($span - $span); ($time - $time); $spans.sum()`,
  ints: forms`
    $self.ints; [1, 2]; [$int]; [?$maybeInt, $int].map(x, x); ([$int] + $ints); $ints.filter(x, x > $int); $ints.map(x, x * $int)
    $ints.map(x, x != $int, x); $ints.transformList(i, x, i + x); $strings.map(x, size(x))`,
  strings: forms`$self.strings; $self.set; [$string, $string]; $string.split($string); $string.split($string, $int); $string.findAll($pattern); $string.findAll($pattern, $int)`,
  spans: forms`$self.spans; [$span, $span]; $spans.filter(x, x > $span)`,
  map: forms`$self.map; {'a': 1}; {$string: $int, $string: $int}; {'a': $int, ?$string: $maybeInt}.transformMap(k, v, v); $map.transformMap(k, v, v + $int)`,
  maybeInt: forms`
    $self.?maybe.i; $self.map.?a; optional.of($int); $ints[?$int]; $map[?$string]; $maybeInt.or($maybeInt)
    $maybeInt.optMap(x, x + $int); $maybeInt.optFlatMap(x, $ints[?x]); optional.ofNonZeroValue($int)`,
  pattern: forms`'a'; 'a*'; '[^a]'; r'\pL+'; '(?i)A|b$'; r'^\s'; '.'; ''; r'\b'`,
  zone: [
    "$self.s",
    ...each("UTC America/New_York Europe/London Australia/Lord_Howe Asia/Kathmandu +05:30 -00:30 -8:00", "'@'"),
  ],
};
const printable = words(`${ordered} ints strings spans map`);
grammar.any = printable.map((type) => `$${type}`);

/** Each rule passes while `self.on` is false. Its message, or its result, starts with `#id#`. */
export function randomCel(seed: number) {
  const rolls = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 50_000 });
  const pick = <T>(choices: T[]): T => choices[rolls.pop()! % choices.length];
  const sources: string[] = [];

  function expression(type: string, depth: number, roots: string[]): string {
    if (type === "self") return pick(roots);
    const leaves = grammar[type].filter((form) => !/\$(?!self)\w/.test(form));
    const form = pick(depth > 0 || leaves.length === 0 ? grammar[type] : leaves);
    // Now and then an operand gets another type, which the server may or may not compile.
    const typeFor = (asked: string) => (asked !== "self" && rolls.pop()! % 60 === 0 ? pick(printable) : asked);
    return form.replace(/\$(\w+)/g, (_, asked) => expression(typeFor(asked), depth - pick([1, 1, 2]), roots));
  }

  function rule() {
    const id = `#${sources.length}#`;
    const style = pick(["value", "value", "value", "value", "transition", "optional"]);
    if (style === "value") {
      sources.push(
        expression(pick([...printable, "int", "int", "string"]), 2, ["self", "self", "self", "self", "oldSelf"]),
      );
      return { rule: "!self.on", message: id, messageExpression: `'${id}<%s>'.format([${sources.at(-1)}])` };
    }
    const isOptional = style === "optional";
    const roots = isOptional ? ["self", "oldSelf.value()", "oldSelf.orValue(self)"] : ["self", "oldSelf"];
    sources.push(expression("bool", 2, roots));
    return {
      rule: `!self.on || ${sources.at(-1)}`,
      message: id,
      ...(isOptional && sources.at(-1)!.includes("oldSelf") && { optionalOldSelf: true }),
    };
  }

  const entries = Object.entries(fields);
  const values = fc.record(Object.fromEntries(entries.map(([name, [, arbitrary]]) => [name, arbitrary])));
  return {
    schema: object({ on: bool, ...Object.fromEntries(entries.map(([name, [schema]]) => [name, schema])) }),
    rules: (count: number) => Array.from({ length: count }, rule),
    value: () => fc.sample(fc.noBias(values), { seed: rolls.pop()!, numRuns: 1 })[0],
    sourceOf: (id: number) => sources[id],
  };
}
