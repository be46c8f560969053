// Expressions whose results, for each of some values, must be the API server's. Each gives a string.
import { list, object } from "../crd/support.js";

const text = (more: object = {}) => ({ type: "string", maxLength: 80, ...more });
const short = (items: object, more: object = {}) => list(items, { maxItems: 8, ...more });
const [int, double, bool] = ["integer", "number", "boolean"].map((type) => ({ type }));
const pair = (schema: object) => object({ a: schema, b: schema });
const pairs = (...values: [unknown, unknown][]) => values.map(([a, b]) => ({ a, b }));
const lines = (source: TemplateStringsArray) => source.raw[0].trim().split(/\s*\n\s*/);
const words = (source: string) => ["", ...source.trim().split(/\s+/)];
const named = object({ name: text(), size: int }, { required: ["name"] });

export const celCases: Record<string, [schema: object, values: unknown[], expressions: string[]]> = {
  strings: [
    text(),
    ["", "a", "a,b,,a", " Ünï 😀 a\t", "ÀbC", 'a"b\\c'],
    lines`
      self.size()
      size(self + 'é')
      self.charAt(1)
      self.indexOf('a')
      self.indexOf('a', 2)
      self.indexOf('', 1)
      self.lastIndexOf('a')
      self.lastIndexOf('a', 3)
      self.lastIndexOf('')
      self.lowerAscii() + self.upperAscii()
      self.replace('a', '$&')
      self.replace(',', ';', 2)
      self.replace('', '-')
      self.replace('', '-', 2)
      self.split(',')
      self.split(',', 2)
      self.split(',', 0)
      self.split('')
      self.substring(1)
      self.substring(1, 6)
      self.trim()
      strings.quote(self)
      [self.contains('a'), self.startsWith('a'), self.endsWith('a'), self < 'b']
      '%s %d%% %.2f %x %X %o %b'.format([self, 12, 1.005, self, 255, 8, 5])
      '%s'.format([{'k': [1.5, 2.0]}])
      size(bytes(self))`,
  ],
  regex: [
    text(),
    ["", "abc", "a1b22", "é", "ab\n", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"],
    lines`
      self.matches('^[[:alpha:]]+$')
      self.matches(r'^\pL\z')
      matches(self, '(?i)B')
      self.matches('^(a+)+$')
      self.find('[0-9]+')
      self.findAll('[0-9]+')
      self.findAll('[0-9]*')
      self.findAll('[a-z]', 2)`,
  ],
  conversions: [
    text(),
    words(
      "1 -1 +1 1.5 0x10 0b1 1e3 true T 9223372036854775808 1h1.5s 0 s -90m 2020-02-29T01:02:03.25+01:00 2020-02-29",
    ),
    lines`
      int(self)
      double(self) > 1.0
      bool(self)
      string(duration(self))
      duration(self) > duration('1m')
      string(timestamp(self) + duration('1h') > timestamp('2020-02-29T01:00:00Z'))
      int(timestamp(self))`,
  ],
  urls: [
    text(),
    [
      ...words(`https://example.com HTTP://u:p@Example.com:80/a%2Fb?x=1&x=2&y=a+b&z;=1#f https://[::1]:8080/ https://[::1]
        /path?a ../relative mailto:a@b.c https://a:b/ example.com/a https://example.com/é(1) //a/b https://a/%zz`),
      "https://a/b c",
      "HTTPS://example.com",
    ],
    lines`
      isURL(self)
      [url(self).getScheme(), url(self).getHost(), url(self).getHostname(), url(self).getPort()]
      url(self).getEscapedPath()
      url(self).getQuery()
      url(self) == url('https://example.com')`,
  ],
  ips: [
    text(),
    words(`1.2.3.4 01.2.3.4 1.2.3 1.2.3.4. 256.1.1.1 0.0.0.0 127.0.0.2 169.254.1.1 224.0.0.9 224.0.1.1 255.255.255.255 10.0.0.1
      :: ::1 2001:DB8::1 2001:db8:0:0:1:0:0:1 2001:db8::1:0:0:1 ::ffff:1.2.3.4 ::1.2.3.4 fe80::1 fe80::1%eth0 ff02::1 ff05::1 1::2::3`),
    lines`
      isIP(self)
      string(ip(self))
      ip.isCanonical(self)
      ip(self).family()
      [ip(self).isUnspecified(), ip(self).isLoopback(), ip(self).isGlobalUnicast()]
      [ip(self).isLinkLocalMulticast(), ip(self).isLinkLocalUnicast()]
      [cidr('10.0.0.0/8').containsIP(self), cidr('2001:db8::/32').containsIP(ip(self))]
      ip(self) == ip('2001:db8::1')`,
  ],
  cidrs: [
    text(),
    words(
      "10.1.2.3/8 10.1.0.0/16 10.0.0.0/7 0.0.0.0/0 1.2.3.4/33 1.2.3.4/08 1.2.3.4 2001:db8::1/33 ::ffff:1.2.3.4/120",
    ),
    lines`
      isCIDR(self)
      [string(cidr(self)), string(cidr(self).masked()), string(cidr(self).ip())]
      cidr(self).prefixLength()
      cidr(self) == cidr(self).masked()
      [cidr('10.0.0.0/8').containsCIDR(self), cidr(self).containsCIDR(cidr('10.1.2.0/24'))]`,
  ],
  quantities: [
    text(),
    words("1 0 -5 1.0 1.5 1000m 1.5k 1.5Gi 2Gi 1Ti 100Ti 1e3 1e-3 1n 10E 1G 9999999999999999999 1K 1,5"),
    lines`
      isQuantity(self)
      sign(quantity(self))
      quantity(self).isInteger()
      quantity(self).asInteger()
      quantity(self).asApproximateFloat() > 1.25
      quantity(self).compareTo(quantity('1k'))
      [quantity(self).isLessThan(quantity('1')), quantity(self).isGreaterThan(quantity('1')), quantity(self) == quantity('1')]
      quantity(self).add(2).sub(quantity('1k')).asInteger()`,
  ],
  semvers: [
    text(),
    words(
      "1.2.3 1.10.0 v1.2.3 1.2 01.02.03 1.2.3-a.2 1.2.3-a.10 1.2.3-a 1.2.3-a.b 1.2.3-01 1.2.3+x 1.2-a 1.2.0-0 v1.2.00-a 1.2.3-18446744073709551615 1.2.3-18446744073709551616",
    ),
    lines`
      [isSemver(self), isSemver(self, true)]
      [semver(self, true).major(), semver(self, true).minor(), semver(self, true).patch()]
      [semver(self).compareTo(semver('1.2.3')), semver(self).compareTo(semver('1.2.3-a.2'))]
      [semver(self).isLessThan(semver('1.9.0')), semver(self) == semver('1.2.3')]`,
  ],
  formats: [
    text(),
    words(
      "a a- 1a a.b A_b a/b YQ== 2020-02-30 2020-02-29 2020-02-29T00:00:00Z https://a 123e4567-e89b-12d3-a456-426614174000",
    ),
    [
      ..."dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix dns1035LabelPrefix labelValue uri uuid byte date datetime"
        .split(" ")
        .map((name) => `format.${name}().validate(self).hasValue()`),
      "format.named(self).hasValue()",
      "format.named('uri').value().validate(self).hasValue()",
    ],
  ],
  lists: [
    short(int),
    [[], [1], [3, 1, 2, 1], [1, 2, 2]],
    lines`
      [self.isSorted(), 2 in self, self == [1], self != []]
      self.sum()
      [self.min(), self.max()]
      [self.indexOf(1), self.lastIndexOf(1)]
      self + [4]
      self[1]
      self[?1].orValue(9)
      [self.all(x, x < 3), self.exists(x, x == 2), self.exists_one(x, x == 1)]
      self.exists(x, 1 / (x - 3) < 0)
      self.map(x, x * 2) + self.filter(x, x > 1) + self.map(x, x > 1, -x)
      self.all(x, self.exists(y, x == y))
      [self.all(i, x, i < x), self.exists(i, x, i == x), self.existsOne(i, x, x == 1)]
      self.transformList(i, x, i + x) + self.transformList(i, x, i > 0, x)
      self.transformMap(i, x, x * 2)
      self.transformMapEntry(i, x, {x: i})
      [sets.contains(self, [1, 2]), sets.equivalent(self, [2, 1]), sets.intersects(self, [3])]
      [duration('1s'), duration('2s')].sum() == duration('3s') && [0.5, 1.0].sum() == 1.5`,
  ],
  maps: [
    { type: "object", maxProperties: 4, additionalProperties: text({ nullable: true }) },
    [{}, { a: "x" }, { constructor: "x", "a-b": "y" }, { a: null }],
    lines`
      [has(self.a), 'a' in self, 'a-b' in self, 'constructor' in self, has(self.toString)]
      self.size()
      self.a
      self['a-b']
      self == {'a': 'x'}
      self.all(k, k.size() == 1)
      self.exists(k, v, v == 'y')
      {1: 'a', 2: 'b'}[size(self)]`,
  ],
  optionals: [
    object({ a: object({ b: text() }), n: text({ nullable: true }) }),
    [{}, { a: {} }, { a: { b: "" } }, { a: { b: "x" }, n: null }, { n: "y" }],
    lines`
      has(self.n)
      has(self.a.b)
      has(self.?a.b)
      self.?n.orValue('none')
      self.?a.b.or(optional.of('z')).value()
      [self.?a.?b.hasValue(), optional.of(1) == optional.of(1)]
      self.?a.?b.optMap(b, b.size()).orValue(-1)
      self.?a.optFlatMap(a, a.?b).hasValue()
      optional.ofNonZeroValue(self.a.b).hasValue()
      self.a.b == 'x' || true
      (has(self.a) ? optional.of(1) : optional.none()).hasValue()`,
  ],
  numbers: [
    object({ i: int, d: double }),
    [
      { i: 3, d: 3 },
      { i: -7, d: 0.5 },
      { i: 2n ** 63n - 1n, d: 1e30 },
      { i: 2n ** 53n + 1n, d: 0 },
    ],
    lines`
      [self.i / 2, self.i % 2]
      self.i + 1
      self.d / 2.0 == 1.5
      [self.i < self.d, self.i >= 3.0, self.d > 1, dyn(self.i) == self.d]
      [type(self.i) == int, type(self.d) == double]
      int(self.d)
      uint(self.i) + 1u`,
  ],
  intOrString: [
    { "x-kubernetes-int-or-string": true, maxLength: 20 },
    [5, "5", "50%"],
    lines`
      [self == 5, self != '5', self in [5], type(self) == string]
      self.endsWith('%')
      self.matches('5')
      self < 9
      type(self) == int ? self + 1 : size(self)`,
  ],
  typedStrings: [
    object({
      d: text({ format: "duration" }),
      t: text({ format: "date-time" }),
      day: text({ format: "date" }),
      b: text({ format: "byte" }),
    }),
    [
      { d: "1h30m", t: "2020-02-29T23:00:00-02:00", day: "2020-03-01", b: "YWI=" },
      { d: "2 days 3h", t: "2020-03-01T00:00:00.120Z", day: "1999-12-31", b: "/w==" },
    ],
    lines`
      [self.d.getMinutes(), self.t.getDate(), self.t.getHours('Asia/Tokyo'), self.day.getDayOfWeek()]
      string(self.t - self.day)
      string(self.day + self.d)
      [self.d == duration('90m'), self.t > self.day, self.b == b'ab']
      size(self.b)`,
  ],
  escapedNames: [
    object({ "a-b": int, "a.b": int, "a/b": int, a__b: int, namespace: int, in: int, constructor: int }),
    [{ "a-b": 1, "a.b": 2, "a/b": 3, a__b: 4, namespace: 5, in: 6, constructor: 7 }, {}],
    lines`
      [self.a__dash__b, self.a__dot__b, self.a__slash__b, self.a__underscores__b]
      [self.__namespace__, self.namespace, self.__in__, self.constructor]
      [has(self.a__dash__b), has(self.__namespace__), has(self.constructor), self.?__in__.hasValue()]`,
  ],
  setLists: [
    pair(short(text(), { "x-kubernetes-list-type": "set" })),
    pairs(
      [
        ["x", "y"],
        ["y", "x"],
      ],
      [["x"], ["y", "x"]],
      [[], []],
    ),
    lines`
      [self.a == self.b, self == self, self.a == ['y', 'x']]
      self.a + self.b`,
  ],
  mapLists: [
    pair(short(named, { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] })),
    pairs(
      [
        [{ name: "x" }, { name: "y", size: 1 }],
        [{ name: "y", size: 1 }, { name: "x" }],
      ],
      [
        [{ name: "x", size: 1 }, { name: "y" }],
        [{ name: "x", size: 2 }, { name: "y" }],
      ],
    ),
    lines`
      dyn(self.a) == dyn(self.b)
      (dyn(self.a) + dyn(self.b)).map(x, x.?size.orValue(0))`,
  ],
  keywordKeys: [
    pair(
      short(object({ name: text(), namespace: text() }, { required: ["name", "namespace"] }), {
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name", "namespace"],
      }),
    ),
    [
      ["x", "y"],
      ["x", "x"],
    ].map((names) => {
      const items = names.map((name, index) => ({ name, namespace: `n${index}` }));
      return { a: items, b: structuredClone(items) };
    }),
    ["dyn(self.a) == dyn(self.b)", "size(dyn(self.a) + dyn(self.b))"],
  ],
  times: [
    text({ format: "date-time" }),
    words(
      "2024-03-10T02:30:00Z 2024-11-03T01:30:00.000001-04:00 1969-12-31T23:59:59.9995+05:45 0001-01-01T00:00:00Z 2024-01-01t00:00:00z",
    ).slice(1),
    lines`
      [self.getHours(), self.getHours('UTC'), self.getHours('America/New_York'), self.getMinutes('-03:30')]
      [self.getDayOfYear(), self.getDayOfYear('Asia/Tokyo'), self.getFullYear('-01:00'), self.getMilliseconds()]
      [string(self), string(self + duration('1ns')), int(self)]
      self - timestamp('2024-11-03T05:30:00Z')
      self - duration('1s') < self`,
  ],
  emptyLists: [
    object({ d: short(text({ format: "duration" })), f: short(double) }),
    [
      { d: [], f: [] },
      { d: ["1m", "-1ns"], f: [1, 0.5] },
    ],
    lines`
      [self.d.sum() <= duration('1m'), self.d.sum()]
      self.f.sum() + .5
      self.f.map(x, uint(x)).sum() + 1u
      [optional.ofNonZeroValue(self.f).hasValue(), optional.ofNonZeroValue(self.f.map(x, x)).hasValue()]`,
  ],
  doubles: [
    double,
    [0, 2.5, 999999, 1e6, 1000000.5, -1234567.125, 0.0001, 0.00001, 1e22],
    lines`
      string(self)
      self > .5
      '%.0f %.2f %f %e'.format([self, self, -self, self])
      string(self / 0.0)`,
  ],
  unicode: [
    text(),
    ["\u0085a\u3000", "\ufeffa", "\uffff", "😀", "\x01\x07\x7f"],
    lines`
      size(self.trim())
      [self < '\U00010000', self > '\ue000', bytes(self) < b'é']
      [self]
      size(strings.quote(self))`,
  ],
  optionalEntries: [
    object({ a: int }),
    [{}, { a: 2 }],
    lines`
      [?self.?a, 1, ?optional.none()].map(x, x)
      {'k': 1, ?'k': self.?a, ?'j': self.?a}.transformMap(k, v, v)
      size([?has(self.a) ? optional.of('[?') : optional.none()][?0].orValue(''))`,
  ],
  atomicLists: [
    pair(short(bool)),
    pairs([
      [true, false],
      [false, true],
    ]),
    ["self.a == self.b", "self.a + self.b"],
  ],
  preserved: [
    short(object({ a: int }, { "x-kubernetes-preserve-unknown-fields": true })),
    [
      [
        { a: 1, x: [1] },
        { a: 1, x: [1] },
      ],
      [
        { a: 1, x: [1] },
        { a: 1, x: [2] },
      ],
    ],
    ["self[0] == self[1]"],
  ],
  embedded: [
    { type: "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true },
    [{ apiVersion: "v1", kind: "Pod", metadata: { name: "a" } }],
    ["[self.apiVersion, self.kind, self.metadata.name]", "has(self.metadata.generateName)"],
  ],
};
