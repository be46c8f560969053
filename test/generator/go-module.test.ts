import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { select } from "kubewire";
import { stringifyJson } from "kubewire/runtime";
import { validate } from "kubewire/schema";
import { beforeAll, describe, expect, it } from "vitest";
import { emit } from "../../src/generator/emit/index.js";
import { goModuleModel, type ModuleOptions } from "../../src/generator/model/go-module.js";
import { kindsIn } from "../../src/generator/model/queries.js";
import { pluralOf, restFactsOf } from "../../src/generator/model/resources.js";
import { moduleFacts } from "../../src/generator/pipeline.js";
import { writeOutput } from "../../src/generator/write.js";
import { pinnedFacts } from "../support/model.js";
import { scratchFolders } from "../support/scratch.js";
import { envelope, field } from "../support/wire.js";
import { expectToCompile } from "./compile.js";
import { kindFields, metadataField, tag, writeTinyModule, type TinyModule } from "./tiny-module.js";

const newFolder = scratchFolders();

function generateFrom(folder: string, options?: ModuleOptions) {
  const model = goModuleModel(moduleFacts(folder), options);
  const emitted = emit(model);
  const kinds = Object.fromEntries(
    kindsIn(model.modules.flatMap((each) => each.declarations)).map((each) => [each.name, each]),
  );
  return {
    emitted,
    kinds,
    warnings: model.warnings!.join("\n"),
    text: emitted.files.get("toys.example.com/v1.ts")!,
    facts: kinds.Toy?.kind!.facts,
  };
}

const generate = (module: TinyModule, options?: ModuleOptions) =>
  generateFrom(writeTinyModule(newFolder(), module), options);

/** A module in which Toy has the field `part`. */
const withPart = (goType: string, protoType: string, types?: TinyModule["types"], json = "part"): TinyModule => ({
  fields: [
    `Part ${goType} ${tag(json, 2)}`,
    `${/^(map|repeated)/.test(protoType) ? "" : "optional"} ${protoType} part = 2;`,
  ],
  types,
});
const partStruct = (more: string): TinyModule["types"] => [
  `type Part struct { A string ${tag("a", 1)} }\n${more}`,
  "message Part { optional string a = 1; }",
];
const meta = ".k8s.io.apimachinery.pkg.apis.meta.v1";
const marshalJson = (receiver: string) => `func (${receiver}) MarshalJSON() ([]byte, error) { return nil, nil }`;
const anyPart = "part: kubewire.JsonValue;";

const obstacles: [what: string, module: TinyModule, warning: string, type: string][] = [
  [
    "a struct with MarshalJSON",
    withPart("Part", "Part", partStruct(marshalJson("p *Part"))),
    "v1.Part has its own JSON form. Its type is not exact",
    "type Part = kubewire.JsonValue",
  ],
  [
    "MarshalJSON in a generated file",
    {
      ...withPart("Part", "Part", partStruct("")),
      files: { "v1/zz_generated.json.go": `package v1\n${marshalJson("Part")}` },
    },
    "v1.Part has its own JSON form",
    "type Part = kubewire.JsonValue",
  ],
  [
    "a number with MarshalText",
    withPart("[]Level", "repeated int32", ["type Level int32\nfunc (l Level) MarshalText() ([]byte, error) {}"]),
    "v1.Level has its own JSON form",
    "part: kubewire.JsonValue[] | null",
  ],
  [
    "MarshalJSON from an embedded type",
    withPart("Part", "Part", [
      `type Part struct { metav1.Time ${tag("time", 1)} }`,
      `message Part { optional ${meta}.Time time = 1; }`,
    ]),
    "v1.Part has its own JSON form",
    "type Part = kubewire.JsonValue",
  ],
  [
    "a nullable list with MarshalJSON",
    withPart("Part", "Part", [
      `type Part []string\n${marshalJson("Part")}`,
      "message Part { repeated string items = 1; }",
    ]),
    "v1.Part has its own JSON form",
    "type Part = kubewire.JsonValue",
  ],
  [
    "a kind with MarshalJSON",
    { types: [marshalJson("t Toy")] },
    "v1.Toy has its own JSON form",
    "metadata?: metaV1.ObjectMeta | undefined;\n  [key: string]: kubewire.JsonValue",
  ],
  [
    "a hand-written protobuf marshaller",
    withPart("Part", "Part", partStruct("func (p *Part) Marshal() ([]byte, error) {}")),
    "v1.Part has its own protobuf marshaller. No",
    "part: Part;",
  ],
  [
    "omitzero with IsZero",
    withPart("Part", "Part", partStruct("func (p Part) IsZero() bool {}"), "part,omitzero"),
    "Toy.part is left out of JSON by its type's own IsZero",
    "part?: Part",
  ],
  [
    "json.RawMessage",
    withPart("json.RawMessage", "bytes"),
    "encoding/json.RawMessage is declared outside the module",
    anyPart,
  ],
  [
    "a message of another module",
    withPart("other.Part", ".example.org.other.v1.Part"),
    "example.org/other/v1.Part is declared outside the module",
    anyPart,
  ],
  [
    "a built-in type that the package lacks",
    withPart("corev1.Gone", ".k8s.io.api.core.v1.Gone"),
    "has the type k8s.io.api.core.v1.Gone, which has no binding",
    anyPart,
  ],
  [
    "a type defined as an unknown one",
    withPart("Part", "Part", ["type Part other.Part", "message Part {}"]),
    "v1.Part is defined as example.org/other/v1.Part",
    "type Part = kubewire.JsonValue",
  ],
  [
    "a message without a Go type",
    { fields: ["", "optional Lost lost = 2;"], types: ["", "message Lost {}"] },
    "v1.Lost has no Go type",
    "type Lost = kubewire.JsonValue",
  ],
  [
    "a field that only JSON has",
    { fields: ['Part map[string]int32 `json:"part,omitempty" protobuf:"-"`', ""] },
    "Toy.Part has no protobuf field. No",
    "part?: { [key: string]: number }",
  ],
  [
    "a field that only protobuf has",
    withPart("string", "string", undefined, "-"),
    "Toy.part is in generated.proto, but not in Go's JSON",
    "metadata?: metaV1.ObjectMeta | undefined;\n};",
  ],
  [
    "an outdated generated.proto",
    withPart("bool", "string"),
    "Toy.Part has another type in generated.proto than in Go",
    "part: boolean;",
  ],
  [
    "an interface",
    { fields: ['Part interface{} `json:"part"`', ""] },
    "Toy.Part has a type that protobuf lacks",
    anyPart,
  ],
  [
    "a cycle of definitions",
    withPart("A", "string", ["type A B\ntype B A"]),
    "Toy.Part has a type that protobuf lacks",
    anyPart,
  ],
  [
    "the option string",
    withPart("int64", "int64", undefined, "part,string"),
    'Toy.Part has the JSON option "string"',
    "part: string;",
  ],
  ["a float32", withPart("float32", "float"), "Toy.part is a float32", "part: number;"],
  [
    "a list of doubles",
    withPart("[]float64", "repeated double"),
    "Toy.part is a collection of floating-point numbers",
    "part: number[] | null",
  ],
  [
    "a map with integer keys",
    withPart("map[int32]string", "map<int32, string>"),
    "Toy has a map whose keys are not strings",
    "part: { [key: string]: string } | null",
  ],
  [
    "a map of pointers",
    withPart("map[string]*Part", "map<string, Part>", partStruct("")),
    "Toy.part is a map of pointers",
    "part: { [key: string]: Part | null } | null",
  ],
  [
    "a pointer to a list",
    withPart("*[]string", "repeated string"),
    "Toy.part is a pointer to a collection",
    "part: string[] | null",
  ],
  [
    "a nullable list of numbers",
    withPart("Part", "Part", ["type Part []int64", "message Part { repeated int64 items = 1; }"]),
    "v1.Part is a nullable collection of",
    "type Part = number[]",
  ],
  [
    "a FieldsV1",
    withPart("metav1.FieldsV1", `${meta}.FieldsV1`),
    "Toy.part is a FieldsV1 outside managedFields",
    "part: kubewire.JsonObject | null",
  ],
  [
    "a huge field number",
    { fields: [`Part string ${tag("part", 500_000_000)}`, "optional string part = 500000000;"] },
    "Toy.part has a field number above",
    "part: string;",
  ],
  [
    "the JSON name __proto__",
    withPart("string", "string", undefined, "__proto__"),
    "has the JSON name __proto__",
    "__proto__: string;",
  ],
  [
    "the JSON name $unknown",
    withPart("string", "string", undefined, "$unknown"),
    "has the JSON name $unknown",
    "$unknown: string;",
  ],
  [
    "a field that hides an inlined one",
    {
      fields: [`Part ${tag(",inline", 2)}\nA bool ${tag("a", 3)}`, "optional Part part = 2; optional bool a = 3;"],
      types: partStruct(""),
    },
    'Toy has two fields with the JSON name "a". No',
    "metaV1.ObjectMeta | undefined;\n  a: boolean;\n};",
  ],
  [
    "an inlined kind",
    { fields: [`Plain ${tag(",inline", 2)}`, "optional Plain plain = 2;"] },
    "Toy inlines the kind example.com/toys/v1.Plain",
    "metadata?: metaV1.ObjectMeta | undefined;\n};",
  ],
  [
    "an inlined struct that cannot be read",
    { fields: ['other.Part `json:",inline"`', ""] },
    "Toy inlines Part, whose fields are unknown",
    "[key: string]: kubewire.JsonValue",
  ],
];

describe("an obstacle", () => {
  const outputs = newFolder();

  it.each(obstacles)("is named, and costs only the kinds that use it: %s", (what, module, warning, type) => {
    const { emitted, kinds, warnings, text, facts } = generate(module);
    expect(warnings).toContain(warning);
    expect(warnings).toContain("No protobuf codec for Toy, ToyList");
    expect(text).toContain(type);
    expect(Object.keys(kinds).filter((name) => kinds[name].protobuf)).toEqual(["Plain"]);
    expect(facts).toMatchObject({ contentTypes: ["application/json", "application/yaml"] });
    writeOutput(join(outputs, what.replace(/\W/g, "-")), emitted);
  });

  it("leaves output that compiles", () => expectToCompile(outputs));

  it("leaves a kind that select and validate can check", async () => {
    const out = newFolder();
    writeOutput(out, generate(withPart("float32", "float")).emitted);
    const { Toy } = await import(join(out, "toys.example.com/v1.ts"));
    expect(() => (select as any)(Toy, { prt: true })).toThrow("prt");
    expect((select as any)(Toy, { part: true }).fromJson('{"part":1.5,"metadata":{}}').part).toBe(1.5);
    expect(validate(Toy, { metadata: { name: "a" }, part: "1" }).issues).toMatchObject([
      { path: "part", code: "type" },
    ]);
  });

  it("in a list kind alone keeps the client to JSON", () => {
    const { kinds, facts } = generate({ types: ["func (l *ToyList) Marshal() {}"] });
    expect(kinds.Toy.protobuf).toBe(true);
    expect(facts).toMatchObject({ contentTypes: ["application/json", "application/yaml"] });
  });
});

describe("REST facts", () => {
  const status: TinyModule["fields"] = [`Status string ${tag("status", 2)}`, "optional string status = 2;"];
  const factsOf = (...markers: string[]): any =>
    generate({ markers: ["+genclient", ...markers], fields: status }).facts;
  const toy = { apiVersion: "toys.example.com/v1", kind: "Toy" };

  it("are every verb and a status by default", () => {
    expect(factsOf()).toMatchObject({
      plural: "toys",
      scope: "Namespaced",
      listKind: "ToyList",
      verbs: ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"],
      allNamespacesVerbs: ["list", "watch"],
      subresources: { status: { ...toy, verbs: ["get", "patch", "update"] } },
    });
  });

  it.each<[string[], string, unknown]>([
    [["+genclient:nonNamespaced"], "scope", "Cluster"],
    [["+genclient:noStatus"], "subresources", {}],
    [["+genclient:readonly"], "verbs", ["get", "list", "watch"]],
    [["+genclient:readonly"], "subresources", {}],
    [["+genclient:onlyVerbs=create,apply"], "verbs", ["create", "patch"]],
    [["+genclient:onlyVerbs=create"], "listKind", undefined],
    [["+genclient:skipVerbs=patch,deleteCollection,watch,get"], "verbs", ["create", "delete", "list", "update"]],
    [["+genclient:noVerbs"], "plural", undefined],
    [["+genclient:onlyVerbs=get", "+genclient:method=Make,verb=create,result=Plain"], "verbs", ["create", "get"]],
    [
      ["+genclient:noStatus", "+genclient:method=Wind,verb=create,subresource=wind,input=Plain,result=Toy"],
      "subresources",
      { wind: { ...toy, kind: "Plain", verbs: ["create"] } },
    ],
    [["+resourceName=playthings"], "plural", "playthings"],
    [["+kubebuilder:resource:shortName=t,path=playthings"], "plural", "playthings"],
  ])("follow %j in %s", (markers, key, value) => expect(factsOf(...markers)[key]).toEqual(value));

  it("come only from the two blocks of comments above a type", () => {
    const folder = writeTinyModule(newFolder(), { markers: ["+genclient\n\n// Prose.\n\n// More prose."] });
    expect(generateFrom(folder).facts).not.toHaveProperty("plural");
  });

  it.each([
    ["+resourceName=../secrets", '"../secrets" is not a valid plural'],
    ["+genclient:method=Up,verb=get,subresource=../up", "has a marker that cannot be used"],
    ["+genclient:method=Up,verb=get,subresource=up,result=Lost", "has a marker that cannot be used"],
  ])("leave out %s, with a warning", (marker, warning) => {
    const { warnings, facts } = generate({ markers: ["+genclient", marker] });
    expect(warnings).toContain(warning);
    expect(JSON.stringify(facts)).not.toMatch(/\.\.|"up"/);
  });

  it("warn of a name that may be a plural already", () => {
    const types: TinyModule["types"] = [
      `// +genclient\ntype Bricks struct {\n${kindFields}\n}`,
      `message Bricks { ${metadataField} }`,
    ];
    expect(generate({ types }).warnings).toContain('Bricks gets the plural "brickses"');
    expect(generate({ types }, { served: [] }).warnings).not.toContain("--from-cluster");
  });

  it.each(
    Object.entries({
      Policy: "policies",
      Gateway: "gateways",
      Ingress: "ingresses",
      Mesh: "meshes",
      Path: "paths",
      Leaf: "leaves",
      Knife: "knives",
      Endpoints: "endpoints",
      X: "x",
    }),
  )("have gengo's plural of %s", (kind, plural) => expect(pluralOf(kind)).toBe(plural));

  it("agree with swagger.json on Kubernetes' own markers", () => {
    const { packages, swagger } = pinnedFacts();
    const differing = swagger.resources.filter(({ group, version, kind, plural, scope, verbs }) => {
      const { client } = packages.find((each) => each.group === group && each.version === version)!.messages[kind];
      const facts =
        client &&
        restFactsOf(
          { apiVersion: "", kind },
          client,
          () => toy,
          () => {},
        );
      return JSON.stringify([facts?.plural, facts?.scope, facts?.verbs]) !== JSON.stringify([plural, scope, verbs]);
    });
    // Binding has no marker, and the markers of ComponentStatus and Service do not tell what the server does.
    expect(differing.map(({ kind }) => kind).sort()).toEqual(["Binding", "ComponentStatus", "Service"]);
  });
});

async function load(module: TinyModule) {
  const out = newFolder();
  writeOutput(out, generate(module).emitted);
  return import(join(out, "toys.example.com/v1.ts"));
}

describe("AddKnownTypeWithName", () => {
  const registering = (body: string, file = "register.go"): TinyModule => ({
    files: {
      [`v1/${file}`]: `package v1
const name = "Game"
var legacy = schema.GroupVersion{Group: "", Version: "v1"}
var SchemeGroupVersion = schema.GroupVersion{Group: "toys.example.com", Version: "v1"}
func add(s *runtime.Scheme) {\n${body}\n}`,
    },
  });
  const add = (kind: string, object = "&Toy{}", groupVersion = "SchemeGroupVersion") =>
    `s.AddKnownTypeWithName(${groupVersion}.WithKind(${kind}), ${object})\n`;

  it.each<[string, string, string?]>([
    [add('"Game"'), "Game"],
    [add("name", "new(Toy)"), "Game", "zz_generated.register.go"],
    ['s.AddKnownTypeWithName(schema.GroupVersionKind{Group: "toys.example.com", Kind: name}, &Toy{})', "Game"],
    [add('"Toy"'), "Toy"],
    [add('"Game"', "&Toy{}", "legacy"), "Toy"],
  ])("in %s gives the kind %s", (body, kind, file) => {
    const { facts, warnings } = generate(registering(body, file));
    expect(facts).toMatchObject({ kind, plural: "toys" });
    expect(warnings).toBe("");
  });

  it.each([
    [`s.AddKnownTypes(SchemeGroupVersion, &Toy{})\n${add("name")}`, '"Toy" and as "Game"'],
    [add("compute()"), "a name that cannot be read"],
    [add('"Plain"'), '"Plain"'],
    [add('"../a`"'), '"../a`"'],
  ])("in %s is named in a warning", (body, names) => {
    const { facts, warnings } = generate(registering(body));
    expect(facts!.kind).toBe("Toy");
    expect(warnings).toContain(`v1.Toy is registered with AddKnownTypeWithName as ${names}, but`);
  });

  it("gives a kind that the codecs and validate know by that name", async () => {
    const { Toy } = await load(registering(add("name") + add('"GameList"', "&ToyList{}")));
    expect(Toy.fromProtobuf(Toy.toProtobuf({ kind: "Game" })).kind).toBe("Game");
    expect(Toy.listKind).toBe("GameList");
    expect(Toy.list.kind).toBe("GameList");
    const toy = { kind: "Game", metadata: { name: "a" }, odd: 1 };
    expect(validate(Toy, toy, { unknownFields: "report" }).issues).toMatchObject([{ path: "odd" }]);
  });
});

describe("omitzero on a struct", () => {
  const holding = (goType: string, protoType: string, json: string, [go, proto] = ["", ""]) => {
    const types: TinyModule["types"] = [
      `type Part struct { A ${goType} ${tag(json, 1)} }\n${go}`,
      `message Part { optional ${protoType} a = 1; }\n${proto}`,
    ];
    return load(withPart("Part", "Part", types, "part,omitzero"));
  };
  const toyWith = (...part: Uint8Array[]) => envelope("toys.example.com/v1", "Toy", field(2, ...part));

  it.each<[string, string, [string, string]?]>([
    ["[]byte", "bytes"],
    ["Words", "Words", ["type Words []string", "message Words { repeated string items = 1; }"]],
    ["Pairs", "Pairs", ["type Pairs map[string]string", "message Pairs { map<string, string> items = 1; }"]],
  ])("shows one whose %s is empty, but not one whose is nil", async (goType, protoType, types) => {
    const { Toy } = await holding(goType, protoType, "a,omitempty", types);
    expect(Toy.fromProtobuf(toyWith(field(1))).part).toEqual({});
    expect((select as any)(Toy, { part: true }).fromProtobuf(toyWith(field(1))).part).toEqual({});
    expect(Toy.fromProtobuf(toyWith())).not.toHaveProperty("part");
  });

  it("shows one whose Quantity was parsed from 0", async () => {
    const { Toy } = await holding("resource.Quantity", ".k8s.io.apimachinery.pkg.api.resource.Quantity", "a");
    expect(Toy.fromProtobuf(toyWith(field(1, field(1, "0")))).part).toEqual({ a: "0" });
  });
});

describe.each([2 ** 53, 2 ** 60, -(2 ** 63), 2 ** 64, 1e18, 1e21])("the float64 %d", (part) => {
  let Toy: any;
  beforeAll(async () => void ({ Toy } = await load(withPart("float64", "double"))));

  it("round-trips from protobuf, also without its kind's help", () => {
    const bytes = Toy.toProtobuf({ part });
    const toy = Toy.fromProtobuf(bytes);
    expect(stringifyJson(toy)).toContain(`"part":${part}`);
    expect(Toy.toProtobuf(toy)).toEqual(bytes);
    expect(Toy.fromJson(Toy.toJson(toy))).toEqual(toy);
  });

  it("can be written by a user", () => expect(Toy.toJson({ part })).toContain(`"part":${part}`));
});

describe("a module", () => {
  it("may use the messages in its vendor folder", () => {
    const { warnings, text } = generate({
      ...withPart("other.Part", ".example.org.other.v1.Part"),
      files: {
        "vendor/example.org/other/v1/types.go": `package v1\ntype Part struct { A string ${tag("a", 1)} }`,
        "vendor/example.org/other/v1/generated.proto":
          "package example.org.other.v1; message Part { optional string a = 1; }",
        "vendor/example.org/unused/v1/generated.proto": "not read",
      },
    });
    expect(warnings).toBe("");
    expect(text).toContain("part: packagesExampleOrgOtherV1.Part;");
  });

  it("may be given by a folder inside it", () => {
    const folder = writeTinyModule(newFolder(), { files: { "broken/generated.proto": "not read" } });
    expect(generateFrom(join(folder, "v1")).facts).toMatchObject({ plural: "toys" });
  });

  it("reads the same with a BOM and CRLF", () => {
    const folder = writeTinyModule(newFolder(), withPart("Part", "Part", partStruct("")));
    const clean = generateFrom(folder).emitted.files;
    for (const path of ["go.mod", "v1/doc.go", "v1/types.go", "v1/generated.proto"].map((each) => join(folder, each)))
      writeFileSync(path, `\ufeff${readFileSync(path, "utf8").replaceAll("\n", "\r\n")}`);
    expect(generateFrom(folder).emitted.files).toEqual(clean);
  });

  it("is told of the packages that have clients but no protos", () => {
    const files = { "crds/v1/types.go": "package v1\n// +genclient\ntype A struct {}" };
    expect(generate({ files }).warnings).toMatch(/no generated.proto.*: crds\/v1$/);
  });

  it("is told when it is built with another release than the package", () => {
    const files = { "go.mod": "module example.com/toys\nrequire k8s.io/apimachinery v0.28.4\n" };
    expect(generate({ files }).warnings).toContain("is built with Kubernetes 1.28");
  });

  it("may have a group with the name of one of kubewire's folders", () => {
    const module = {
      ...withPart("corev1.Container", ".k8s.io.api.core.v1.Container"),
      files: { "v1/doc.go": 'package v1\nconst GroupName = "core"' },
    };
    expect(generate(module).emitted.files.get("packages/example-com-toys-v1.ts")).toContain('from "kubewire/core/v1"');
  });

  it("keeps its text as text", async () => {
    const code = "*/ globalThis.injected = 1; /* ${globalThis.injected = 1} `";
    const { emitted, warnings } = generate({
      fields: [
        `// +default=${JSON.stringify(code)}\nPart Mood ${tag("a]+${b} <c>", 2)}`,
        `// ${code}\noptional string part = 2;`,
      ],
      types: [`// +enum\ntype Mood string\nconst Odd Mood = ${JSON.stringify(`"\\${code}`)}`],
      files: { "go.mod": "module example.com/toys*/`\n" },
    });
    const out = newFolder();
    writeOutput(out, emitted);
    const { Toy } = await import(join(out, "toys.example.com/v1.ts"));
    expect(warnings).toBe("");
    expect(Toy.fromProtobuf(Toy.toProtobuf({ "a]+${b} <c>": "x" }))).toHaveProperty(["a]+${b} <c>"], "x");
    expect(globalThis).not.toHaveProperty("injected");
  });

  it.each<[string, TinyModule["files"], string | RegExp]>([
    [
      "a group that is a path",
      { "v1/doc.go": "// +groupName=../../outside\npackage v1" },
      /found no kind[^]*names no valid API group/,
    ],
    ["no kind", { "v1/generated.proto": "package a; message B {}" }, "found no kind in example.com/toys"],
    [
      "a broken generated.proto",
      { "v1/generated.proto": "package a; message {" },
      "example.com/toys/v1/generated.proto: illegal",
    ],
    [
      "two copies of a package",
      { "copy/generated.proto": "package example.com.toys.v1;" },
      "declare the same protobuf package",
    ],
    ["an empty go.mod", { "go.mod": "" }, "names no module"],
  ])("is refused with %s", (_, files, message) => expect(() => generate({ files })).toThrow(message));

  it("is refused without any generated.proto", () => {
    const folder = writeTinyModule(newFolder());
    rmSync(join(folder, "v1/generated.proto"));
    expect(() => generateFrom(folder)).toThrow("has no generated.proto");
  });
});
