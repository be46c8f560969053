import { withFiles } from "../crd/support.js";

export interface TinyModule {
  /** The Go fields of the kind Toy, after its metadata, and the same in its message. */
  fields?: [go: string, proto: string];
  /** More declarations, in Go and in generated.proto. */
  types?: [go: string, proto?: string];
  /** The comment lines above Toy. */
  markers?: string[];
  /** More files, or replacements, by path. */
  files?: Record<string, string>;
}

export const tag = (json: string, number: number) => `\`json:"${json}" protobuf:"bytes,${number},opt,name=x"\``;

export const kindFields = `metav1.TypeMeta \`json:",inline"\`\nmetav1.ObjectMeta ${tag("metadata,omitempty", 1)}`;

export const metadataField = "optional .k8s.io.apimachinery.pkg.apis.meta.v1.ObjectMeta metadata = 1;";

/** Writes a Go module with the kinds Toy and ToyList, which a test varies, and the kind Plain, which it does not. */
export function writeTinyModule(folder: string, { fields, types, markers = ["+genclient"], files }: TinyModule = {}) {
  withFiles(folder, {
    "go.mod": "module example.com/toys\n",
    "v1/doc.go": "// +groupName=toys.example.com\npackage v1\n",
    "v1/types.go": `package v1
import (
	"encoding/json"
	"time"
	other "example.org/other/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

${markers.map((marker) => `// ${marker}\n`).join("")}type Toy struct {
${kindFields}
${fields?.[0] ?? ""}
}

type ToyList struct {
	metav1.TypeMeta \`json:",inline"\`
	Items []Toy ${tag("items", 2)}
}

type Plain struct {
${kindFields}
}

${types?.[0] ?? ""}
`,
    "v1/generated.proto": `syntax = "proto2";
package example.com.toys.v1;
message Toy {
${metadataField}
${fields?.[1] ?? ""}
}
message ToyList { repeated Toy items = 2; }
message Plain { ${metadataField} }
${types?.[1] ?? ""}
`,
    ...files,
  });
  return folder;
}
