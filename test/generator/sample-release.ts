import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Header } from "tar";

// A miniature release in upstream's layout, with the traps of the real one.

const tag = (json: string, number?: number) =>
  `\`json:"${json}"${number ? ` protobuf:"bytes,${number},opt,name=x"` : ""}\``;
const register = (group: string) => `package v1\nconst GroupName = "${group}"\n`;

const tinyGroup = (repository: string, name: string) => ({
  [`pkg/apis/${name}/v1/generated.proto`]: `syntax = "proto2"; package k8s.io.${repository.replace("-", "_")}.pkg.apis.${name}.v1; message Note { optional string text = 1; }`,
  [`pkg/apis/${name}/v1/types.go`]: `package v1\ntype Note struct { Text string ${tag("text", 1)} }\n`,
  [`pkg/apis/${name}/v1/register.go`]: register(`${name}.k8s.io`),
});

export const sampleFiles = (): Record<string, Record<string, string>> => ({
  api: {
    "README.md": "not an input",
    "toys/v1/register.go": register("toys.k8s.io"),
    "toys/v1/generated.proto": `syntax = "proto2";
package k8s.io.api.toys.v1;
// A ball bounces. */ export const injected = 1;
// +genclient
message Ball {
  optional k8s.io.apimachinery.pkg.apis.meta.v1.ObjectMeta metadata = 1;
  // How many times.
  // ---
  // For maintainers only.
  optional int32 bounces = 3;
  optional Surface surface = 2;
  map<string, string> Marks = 4;
}
message Surface { optional string colour = 1; repeated string layers = 2; }
message BallList { repeated Ball items = 2; }`,
    "toys/v1/types.go": `package v1
import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
type Marks map[string]string
type Ball struct {
	metav1.TypeMeta ${tag(",inline")}
	metav1.ObjectMeta ${tag("metadata,omitempty", 1)}
	/* Old int32 ${tag("old", 3)} */
	// Older int32 ${tag("older", 3)}
	// +optional
	Bounces *int32 ${tag("bounces,omitempty", 3)}
	Surface ${tag(",inline", 2)}
	Marks Marks ${tag("marks,omitempty", 4)}
}
type (
	Surface Paint
	Paint struct {
		Colour string ${tag("colour", 1)}
		Layers []string ${tag("layers", 2)}
	}
)
type BallList struct {
	metav1.TypeMeta ${tag(",inline")}
	Items []Ball ${tag("items", 2)}
}
`,
  },
  apimachinery: {
    "pkg/apis/meta/v1/register.go": register("meta.k8s.io"),
    "pkg/apis/meta/v1/generated.proto": `syntax = "proto2"; package k8s.io.apimachinery.pkg.apis.meta.v1; message ObjectMeta { optional string name = 1; } message DeleteOptions {}`,
    "pkg/apis/meta/v1/types.go": `package v1\ntype ObjectMeta struct { Name string ${tag("name,omitempty", 1)} }\ntype DeleteOptions struct { TypeMeta ${tag(",inline")} }\n`,
  },
  "apiextensions-apiserver": tinyGroup("apiextensions-apiserver", "apiextensions"),
  "kube-aggregator": tinyGroup("kube-aggregator", "apiregistration"),
  metrics: tinyGroup("metrics", "metrics"),
});

export function sampleSwagger() {
  const kind = (name: string, group = "toys.k8s.io") => ({ group, version: "v1", kind: name });
  const operation = (action: string, of = kind("Ball")) => ({
    "x-kubernetes-action": action,
    "x-kubernetes-group-version-kind": of,
    produces: ["application/json", "application/cbor", "application/json;stream=watch"],
    responses: { 200: { schema: { $ref: "#/definitions/io.k8s.api.toys.v1.BallList" } } },
  });
  const definition = (kinds: object[], ...names: string[]) => ({
    "x-kubernetes-group-version-kind": kinds,
    properties: Object.fromEntries(["apiVersion", "kind", ...names].map((name) => [name, {}])),
  });
  const base = "/apis/toys.k8s.io/v1";
  return {
    paths: {
      [`${base}/balls`]: { get: operation("list"), parameters: [] },
      [`${base}/watch/namespaces/{namespace}/balls`]: { get: operation("watchlist") },
      [`${base}/namespaces/{namespace}/balls/{name}`]: { put: operation("put") },
      [`${base}/namespaces/{namespace}/balls/{name}/proxy/{path}`]: {
        post: operation("connect", kind("Throw", "")),
        head: operation("connect", kind("Throw", "")),
      },
    },
    definitions: {
      "io.k8s.api.toys.v1.Ball": {
        ...definition([kind("Ball")], "metadata", "bounces", "colour", "layers", "marks"),
        required: ["colour", "bounces"],
      },
      "io.k8s.api.toys.v1.BallList": definition([kind("BallList")], "items"),
      "io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions": definition([
        kind("DeleteOptions", ""),
        kind("DeleteOptions"),
      ]),
    },
  };
}

/** A .tar.gz with these exact entry names. */
export function archive(entries: Record<string, string | { link: string }>) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const content = Buffer.from(typeof entry === "string" ? entry : "");
    const header = new Header({
      path,
      size: content.length,
      ...(typeof entry === "string" ? { type: "File" } : { type: "SymbolicLink", linkpath: entry.link }),
    });
    header.encode();
    return [header.block!, content, Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** Fills a folder that can be KUBEWIRE_UPSTREAM. */
export function writeSampleRelease(folder: string, release: string, files = sampleFiles(), topFolder = "top") {
  mkdirSync(join(folder, release), { recursive: true });
  for (const [repository, contents] of Object.entries(files)) {
    const entries = Object.entries(contents).map(([path, text]) => [`${topFolder}/${path}`, text]);
    writeFileSync(join(folder, release, `${repository}.tar.gz`), archive(Object.fromEntries(entries)));
  }
  writeFileSync(join(folder, release, "swagger.json"), JSON.stringify(sampleSwagger()));
  return folder;
}
