import { describe, expect, it } from "vitest";
import { releaseSource } from "../../src/generator/download/upstream.js";
import { emit } from "../../src/generator/emit/index.js";
import { kubernetesModel } from "../../src/generator/model/kubernetes.js";
import { correct } from "../../src/generator/read/corrections.js";
import { readProtos } from "../../src/generator/read/protos.js";
import { readSwagger } from "../../src/generator/read/swagger.js";
import { pinnedFacts, pinnedModel } from "../support/model.js";
import { has } from "../support/requirements.js";
import { readShared } from "../support/shared.js";
import { sampleFiles, sampleSwagger } from "./sample-release.js";

type Edit = [path: string, from: string | RegExp, to: string];

function corrected(document: unknown, release: string) {
  const facts = readSwagger(document);
  correct(facts, release);
  return facts;
}

function sampleFacts(edit?: Edit, swagger: any = sampleSwagger()) {
  const files = new Map(
    Object.entries(sampleFiles()).flatMap(([repository, its]) =>
      Object.entries(its).map(([path, text]) => [`${repository}/${path}`, text] as const),
    ),
  );
  if (edit) files.set(`api/toys/v1/${edit[0]}`, files.get(`api/toys/v1/${edit[0]}`)!.replace(edit[1], edit[2]));
  return { release: "1.36.0", ...readProtos(releaseSource(files)), swagger: corrected(swagger, "1.36.0") };
}

it("joins protos with Go tags on the field number", () => {
  const toys = sampleFacts().packages.find(({ group }) => group === "toys.k8s.io")!;
  expect(toys.messages.Ball).toEqual({
    typeMeta: true,
    fields: [
      {
        number: 1,
        name: "metadata",
        type: "k8s.io.apimachinery.pkg.apis.meta.v1.ObjectMeta",
        json: "metadata",
        omitempty: true,
      },
      { number: 3, name: "bounces", type: "int32", json: "bounces", pointer: true, omitempty: true, optional: true },
      { number: 2, name: "surface", type: "k8s.io.api.toys.v1.Surface", inline: true },
      { number: 4, name: "Marks", type: "string", label: "map", json: "marks", omitempty: true },
    ],
  });
});

it("reads markers, enumerations and lifecycles from comments", () => {
  const marked = (...markers: string[]) => markers.map((marker) => `// ${marker}\n`).join("");
  const facts = sampleFacts([
    "types.go",
    /(type Ball struct \{[^]*)\/\/ \+optional\n([^]*)Colour string([^]*?)\t\tLayers/,
    `${marked("+enum")}type Colour string\nconst (\n Red Colour = "red"\n Blue Colour = "blue"\n)\n` +
      marked(
        ...["introduced=1.30", "deprecated=1.31", "replacement=toys.k8s.io,v2,Ball"].map(
          (tag) => `+k8s:prerelease-lifecycle-gen:${tag}`,
        ),
      ) +
      `\n$1${marked("Deprecated: it rolls.", "+default=3", "+featureGate=Bouncing", "+k8s:minimum=1")}$2Colour Colour$3${marked("+listType=set")}Layers`,
  ]);
  const { messages, enumerations } = facts.packages.find(({ group }) => group === "toys.k8s.io")!;
  expect(enumerations).toEqual({ Colour: { closed: true, values: expect.arrayContaining(["red", "blue"]) } });
  expect(messages.Ball.lifecycle).toEqual({
    introduced: "1.30",
    deprecated: "1.31",
    replacement: "toys.k8s.io/v2 Ball",
  });
  expect(messages.Ball.fields[1]).toMatchObject({
    default: 3,
    featureGates: ["Bouncing"],
    tags: ["minimum=1"],
    deprecated: true,
  });
  expect(messages.Surface.fields).toMatchObject([{ enumeration: "k8s.io.api.toys.v1.Colour" }, { listType: "set" }]);
});

it("joins paths with definitions on the kind", () => {
  expect(sampleFacts().swagger.resources).toEqual([
    {
      group: "toys.k8s.io",
      version: "v1",
      kind: "Ball",
      listKind: "BallList",
      plural: "balls",
      scope: "Namespaced",
      verbs: ["list", "update", "watch"],
      allNamespacesVerbs: ["list"],
      contentTypes: ["application/json"],
      subresources: { proxy: { apiVersion: "v1", kind: "Throw", verbs: ["create"] } },
    },
  ]);
});

it("emits flat types that say what can be absent or null, with descriptions as text", () => {
  expect(emit(kubernetesModel(sampleFacts())).files.get("toys/v1.ts"))
    .toContain(`/** A ball bounces. *\\/ export const injected = 1; */
export type Ball = {
  apiVersion?: "toys.k8s.io/v1" | undefined;
  kind?: "Ball" | undefined;
  metadata?: metaV1.ObjectMeta | undefined;
  /** How many times. */
  bounces?: number | undefined;
  colour: string;
  layers: string[] | null;
  marks?: { [key: string]: string } | undefined;
};`);
});

it.each<[Edit, string]>([
  [["generated.proto", "bounces = 3", "bounces = 9"], "toys/v1.Ball.Bounces: it has no protobuf field"],
  [
    ["generated.proto", "layers = 2;", "layers = 2; optional bool new = 3;"],
    "Surface.new: it is in generated.proto, but not in Go's JSON",
  ],
  [
    ["generated.proto", "int32 bounces", "uint64 bounces"],
    "Bounces: it has another type in generated.proto than in Go",
  ],
  [["generated.proto", "optional int32 bounces = 3;", "oneof a { int32 bounces = 3; }"], "Ball: it has a oneof"],
  [
    ["types.go", "type BallList", "func (b *Ball) MarshalJSON() ([]byte, error) { return nil, nil }\ntype BallList"],
    "it has its own JSON form",
  ],
  [["types.go", '"colour"', '"color"'], "swagger.json and the protos disagree on color, colour"],
  [["register.go", "toys.k8s.io", "games.k8s.io"], "swagger.json calls it toys.k8s.io/v1 Ball"],
])("fails on what it cannot account for: %j", (edit, message) => {
  expect(() => kubernetesModel(sampleFacts(edit))).toThrow(message);
});

it("fails on a definition without a message", () => {
  const swagger: any = sampleSwagger();
  swagger.definitions["io.k8s.api.toys.v1.Bat"] = {};
  expect(() => kubernetesModel(sampleFacts(undefined, swagger))).toThrow("toys.v1.Bat: no message matches");
});

it("reports a correction that changes nothing, but only for the releases that it names", () => {
  const stale = [{ name: "stale", first: 33, last: 34, apply() {} }];
  const facts = readSwagger(sampleSwagger());
  expect(correct(facts, "1.34.2", stale)).toEqual(["stale"]);
  for (const release of ["1.32.0", "1.35.0"]) expect(correct(facts, release, stale)).toEqual([]);
});

describe.runIf(has("upstream"))("the pinned release", () => {
  it("has the swagger facts that its swagger.json gives", () => {
    const { release, swagger } = pinnedFacts();
    expect(corrected(JSON.parse(readShared(`upstream/${release}/swagger.json`).toString()), release)).toEqual(swagger);
  });

  it.runIf(has("shared"))("agrees with fields.tsv, which was derived independently", () => {
    const { release, packages } = pinnedFacts();
    const { modules } = pinnedModel();
    const rows = readShared(`upstream/${release}/fields.tsv`)
      .toString()
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split("\t"));
    const ours = new Map<string, object>();
    for (const { path, declarations } of modules) {
      const owner = packages.find(({ importPath }) => importPath.endsWith(`/${path}`))!;
      for (const struct of declarations.filter((each) => each.form === "struct")) {
        for (const { name, wire } of struct.fields)
          ours.set(`${owner.package}.${struct.name} ${wire!.number}`, { name, ...wire });
      }
    }
    const outsideTheModel = new Set<string>();
    for (const [message, number, protoName, jsonName, goShape, omit] of rows) {
      const key = `${message} ${number}`;
      const inline = jsonName === "(inline)";
      const omitted = omit.includes("omitzero") || (omit === "omitempty" && goShape !== "struct");
      // Verbs is a slice that protobuf wraps in a message, which is nil when absent.
      const pointer = ["pointer", "bytes"].includes(goShape) || key.endsWith(".APIResource 4");
      const whenZero = omitted ? "omit" : message.endsWith("List") && jsonName === "items" ? "empty-list" : "show";
      if (!ours.has(key)) outsideTheModel.add(message.split(".").slice(-2).join("."));
      else
        expect(ours.get(key), key).toEqual({
          name: inline ? protoName : jsonName,
          number: Number(number),
          inline,
          pointer,
          whenZero,
        });
      ours.delete(key);
    }
    // The table lacks the two messages that Go defines as another package's struct.
    expect([...ours.keys()].map((key) => key.split(".").slice(-2).join("."))).toEqual([
      "v1alpha1.MatchCondition 1",
      "v1alpha1.MatchCondition 2",
      "v1.List 1",
      "v1.List 2",
    ]);
    const handledByTheRuntime = [
      "runtime.RawExtension",
      "runtime.TypeMeta",
      "runtime.Unknown",
      "v1.Duration",
      "v1.FieldsV1",
      "v1.GroupVersion",
      "v1.JSON",
      "v1beta1.JSON",
    ];
    expect([...outsideTheModel].sort()).toEqual(handledByTheRuntime);
  });
});
