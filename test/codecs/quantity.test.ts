import {
  addQuantities,
  compareQuantities,
  formatQuantity,
  multiplyQuantity,
  parseQuantity,
  QuantityError,
  quantityToNumber,
  subtractQuantities,
} from "kubewire";
import { expect, it } from "vitest";

it.each([
  ["1.5Gi", 1610612736_000000000n, "1536Mi"],
  ["100n", 100n, "100n"],
  ["1e3", 1000_000000000n, "1e3"],
  ["0.5", 500000000n, "500m"],
  [0.1, 100000000n, "100m"],
  [" -2000k ", -2000000_000000000n, "-2M"],
  ["1e-10", 1n, "1e-9"],
  ["0.5Ki", 512_000000000n, "512"],
  ["0Gi", 0n, "0"],
  ["100Ei", (2n ** 63n - 1n) * 10n ** 9n, "9223372036854775807"],
  ["1000E", 10n ** 30n, "1000E"],
])("parses %j exactly", (text, nanos, canonical) => {
  expect(parseQuantity(text).nanos).toBe(nanos);
  expect(formatQuantity(text)).toBe(canonical);
});

it.each(["", "1K", "1 Gi", "1gi", "1e", "1.2.3", "0x10", "1e999999999", "1".repeat(5000), NaN, null])(
  "refuses quantity %#",
  (text) => {
    expect(() => parseQuantity(text as string)).toThrow(QuantityError);
  },
);

it("compares across suffixes and past 2^53", () => {
  expect(compareQuantities("1e3", "1k")).toBe(0);
  expect(compareQuantities("1.5Gi", "1.5G")).toBe(1);
  expect(compareQuantities("9007199254740992", "9007199254740993")).toBe(-1);
});

it("does exact arithmetic", () => {
  expect(addQuantities(0.1, 0.2)).toBe("300m");
  expect(addQuantities("1.5Gi", "512Mi")).toBe("2Gi");
  expect(addQuantities("1.5Gi", "100n", "1e3", "0.5")).toBe("1610613736500000100n");
  expect(addQuantities()).toBe("0");
  expect(subtractQuantities("1", "1250m")).toBe("-250m");
  expect(multiplyQuantity("256Mi", 1.5)).toBe("384Mi");
  expect(multiplyQuantity("-1n", 0.5)).toBe("-1n");
  expect(multiplyQuantity("3", 1 / 3)).toBe("1");
  expect(multiplyQuantity("1T", 1.5e-12)).toBe("1500m");
  expect(multiplyQuantity("1n", 1e21)).toBe("1T");
  expect(multiplyQuantity("1Ki", -1024n)).toBe("-1Mi");
  expect(() => multiplyQuantity("1", NaN)).toThrow(QuantityError);
  expect(quantityToNumber("250m")).toBe(0.25);
});
