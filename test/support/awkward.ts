import fc from "fast-check";

export const seeded = (runs: number) => ({
  seed: Number(process.env["KUBEWIRE_SEED"] ?? 1),
  numRuns: runs * Number(process.env["KUBEWIRE_EFFORT"] ?? 1),
});

const ourKeys = [
  "$exact",
  "$exact$",
  "$unknown",
  "$raw",
  "fieldsV1",
  "managedFields",
  "metadata",
  "__proto__",
  "toJSON",
];

const key = fc.constantFrom("a", "b", "maximum", ...ourKeys);

/** Neighbours that round to the same number, and both ends of the range. */
const largeInteger = fc.oneof(
  fc.bigInt({ min: 2n ** 53n - 1n, max: 2n ** 53n + 3n }),
  fc.bigInt({ min: 1798871600000000000n, max: 1798871600000000003n }),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
);

const text = fc.oneof(fc.constantFrom("CAE=", "a&b<c", "é\u2028", "\ufffd"), largeInteger.map(String), fc.string());

/** Compact JSON text that is full of our own keys, look-alikes of our records, and large integers. */
export const awkwardJson: fc.Arbitrary<string> = fc.letrec<{ value: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(
      largeInteger.map(String),
      text.map((each) => JSON.stringify(each)),
      fc.constantFrom("true", "1", "0.5", "{}"),
    ),
    fc.tuple(key, largeInteger).map(([name, digits]) => `{"${name}":["${digits}"]}`),
    fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items.join()}]`),
    {
      weight: 3,
      arbitrary: fc
        .uniqueArray(fc.tuple(key, tie("value")), { maxLength: 4, selector: ([name]) => name })
        .map((entries) => `{${entries.map(([name, value]) => `"${name}":${value}`).join()}}`),
    },
  ),
})).value;
