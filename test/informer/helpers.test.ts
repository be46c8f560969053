import { Deployment } from "kubewire/apps/v1";
import { ConfigMap, Node } from "kubewire/core/v1";
import * as helpers from "kubewire/informer";
import { controllerKey, controllerOf, isOwnedBy, keyOf, setCondition, splitKey, withOwner } from "kubewire/informer";
import { describe, expect, test } from "vitest";

const stored = (apiVersion: string, kind: string, uid: string, namespace?: string) => ({
  apiVersion,
  kind,
  metadata: { name: "owner", uid, namespace, resourceVersion: "1" },
});

test("keys split into what they were made of", () => {
  for (const metadata of [{ name: "a", namespace: "b" }, { name: "system:a" }]) {
    expect(splitKey(keyOf({ metadata }))).toEqual(metadata);
  }
});

describe("owners", () => {
  const [map, node] = [stored("v1", "ConfigMap", "1", "shop"), stored("v1", "Node", "2")];

  test("withOwner copies, adds a reference once, and keeps the others", () => {
    const original = Object.freeze({ metadata: Object.freeze({ name: "child" }) });
    const child = withOwner(withOwner(withOwner(original, map), node, { controller: false }), map);
    expect(child.metadata).toEqual({
      name: "child",
      namespace: "shop",
      ownerReferences: [
        { apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: "1", controller: true, blockOwnerDeletion: true },
        { apiVersion: "v1", kind: "Node", name: "owner", uid: "2", controller: false, blockOwnerDeletion: false },
      ],
    });
    expect(controllerOf(child)?.uid).toBe("1");
    expect([map, node, stored("v1", "ConfigMap", "3", "shop")].map((owner) => isOwnedBy(child, owner))).toEqual([
      true,
      true,
      false,
    ]);
  });

  test("withOwner refuses another namespace, a second controller and an owner that was never stored", () => {
    expect(() => withOwner({ metadata: { namespace: "other" } }, map)).toThrow("another namespace");
    expect(() => withOwner(withOwner({}, map), node)).toThrow("already controlled by ConfigMap owner");
    expect(() => withOwner({}, stored("v1", "Node", ""))).toThrow("must have its uid");
  });

  test.each([
    [map, ConfigMap, "shop/owner"],
    [node, Node, "owner"],
    [node, ConfigMap, undefined],
    [stored("apps/v1beta2", "Deployment", "1", "shop"), Deployment, "shop/owner"],
    [stored("example.com/v1", "Deployment", "1", "shop"), Deployment, undefined],
  ])("controllerKey goes by group and kind: %#", (owner, kind, key) => {
    expect(controllerKey(withOwner({ metadata: { namespace: "shop" } }, owner), kind)).toBe(key);
  });
});

describe("conditions", () => {
  const ready = { type: "Ready", status: "True", reason: "Up", observedGeneration: 1 } as const;
  const lastTransitionTime = "2020-01-01T00:00:00Z";
  const other = { type: "Other", status: "False" };
  const before = Object.freeze([Object.freeze({ ...ready, message: "", lastTransitionTime }), other]);

  test("the time moves only with the status, and no change gives the same array", () => {
    expect(setCondition(before, ready)).toBe(before);
    for (const change of [{ reason: "Still" }, { message: "more" }, { observedGeneration: 2 }]) {
      expect(setCondition(before, { ...ready, ...change })).toEqual([{ ...before[0], ...change }, other]);
    }
    const [changed] = setCondition(before, { type: "Ready", status: "False", reason: "Down" }) as any[];
    expect(changed.lastTransitionTime).toMatch(/^[\d-]+T[\d:]+Z$/);
    expect(changed.lastTransitionTime).not.toBe(lastTransitionTime);
    expect(changed).not.toHaveProperty("observedGeneration");
  });

  test("are added, found and removed", () => {
    expect(setCondition(null, ready)).toEqual([{ ...ready, message: "", lastTransitionTime: expect.any(String) }]);
    expect(["Ready", "Other", "None"].map((type) => helpers.isConditionTrue(before, type))).toEqual([
      true,
      false,
      false,
    ]);
    expect(helpers.findCondition(before, "Other")).toBe(other);
    expect(helpers.removeCondition(before, "Ready")).toEqual([other]);
  });
});
