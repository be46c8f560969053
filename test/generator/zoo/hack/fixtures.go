// Rewrites fixtures.jsonl. For each line's `input`, `protobuf` is what Go marshals, and `json` is what Go reads back
// from those bytes. Run go-to-protobuf on the three API packages first, and then this program in the module's folder.
package main

import (
	"bytes"
	"encoding/json"
	"os"

	appsv1 "example.com/zoo/apis/apps/v1"
	zoov1 "example.com/zoo/apis/zoo/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

type fixture struct {
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	Json     json.RawMessage `json:"json"`
	Protobuf []byte          `json:"protobuf"`
}

type object interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
	GetObjectKind() schema.ObjectKind
}

func empty(kind string) object {
	return map[string]object{
		"Wolf": &zoov1.Wolf{}, "WolfList": &zoov1.WolfList{}, "Cub": &zoov1.Cub{},
		"NoteList": &zoov1.NoteList{}, "Deployment": &appsv1.Deployment{},
	}[kind]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	var out bytes.Buffer
	for line := range bytes.Lines(must(os.ReadFile("fixtures.jsonl"))) {
		var each fixture
		var meta metav1.TypeMeta
		check(json.Unmarshal(line, &each))
		check(json.Unmarshal(each.Input, &meta))
		written, read := empty(meta.Kind), empty(meta.Kind)
		check(json.Unmarshal(each.Input, written))
		raw := must(written.Marshal())
		check(read.Unmarshal(raw))
		read.GetObjectKind().SetGroupVersionKind(meta.GroupVersionKind())
		envelope := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: meta.APIVersion, Kind: meta.Kind}, Raw: raw}
		each.Protobuf = append([]byte("k8s\x00"), must(envelope.Marshal())...)
		each.Json = must(json.Marshal(read))
		check(json.NewEncoder(&out).Encode(each))
	}
	check(os.WriteFile("fixtures.jsonl", out.Bytes(), 0o644))
}
