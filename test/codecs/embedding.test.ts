// Kubernetes types inside someone else's protobuf.
import { join } from "node:path";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import {
  FieldDescriptorProto_Label,
  FieldDescriptorProto_Type,
  FileDescriptorProtoSchema,
} from "@bufbuild/protobuf/wkt";
import { DecodeError, EncodeError } from "kubewire";
import { ConfigMap, Pod } from "kubewire/core/v1";
import { LocalObjectReference, PodSpec, Volume } from "kubewire/core/v1.messages";
import * as scheme from "kubewire/scheme";
import { describe, expect, test } from "vitest";
import { pods } from "../bench/workloads.js";
import { generateProtobufEsWith } from "../support/peer-codecs.js";
import { scratchFolders } from "../support/scratch.js";
import { bare, concat, field } from "../support/wire.js";

const newFolder = scratchFolders();
const pod = Pod.fromProtobuf(Pod.toProtobuf(pods(1, 1)[0]));
const noEnvelope = { envelope: false };

describe("without the envelope", () => {
  test.each([0, 100, 200, 20_000, 3_000_000])("a message with %d bytes of data is what the envelope holds", (size) => {
    const map = { apiVersion: "v1", kind: "ConfigMap", metadata: {}, data: { a: "x".repeat(size) } } as const;
    const bytes = ConfigMap.toProtobuf(map, noEnvelope);
    expect(Buffer.from(bytes).equals(bare(ConfigMap.toProtobuf(map)))).toBe(true);
    expect(ConfigMap.fromProtobuf(bytes, noEnvelope)).toEqual(map);
  });

  test("a scheme writes the same", () => {
    expect(scheme.toProtobuf(pod, noEnvelope)).toEqual(Pod.toProtobuf(pod, noEnvelope));
  });

  test("no bytes are the zero message, and a string may end within the first four", () => {
    expect(LocalObjectReference.fromProtobuf(new Uint8Array())).toEqual({});
    expect(LocalObjectReference.fromProtobuf(field(1, "a"))).toEqual({ name: "a" });
  });

  test("fields in another order, a newer release's fields and bytes that are not UTF-8 are kept", () => {
    const [name, source, newer] = [
      field(1, Uint8Array.of(0xff)),
      field(2, field(2, field(1, "Memory"))),
      field(9, "x"),
    ];
    const volume = Volume.fromProtobuf(concat(newer, source, name));
    expect(volume.emptyDir).toEqual({ medium: "Memory" });
    expect(Buffer.from(Volume.toProtobuf(volume))).toEqual(concat(name, source, newer));
  });

  test("an error's offset counts from the start of the caller's bytes", () => {
    expect(() => PodSpec.fromProtobuf(concat(field(10, "n"), Uint8Array.of(130, 1, 9)))).toThrow(
      "past the end at offset 3",
    );
  });

  test("bad input is refused", () => {
    expect(() => Pod.fromProtobuf(Pod.toProtobuf(pod), noEnvelope)).toThrow("expected a message without an envelope");
    expect(() => PodSpec.fromProtobuf("text" as never)).toThrow(DecodeError);
    expect(() => PodSpec.toProtobuf(undefined as never)).toThrow(EncodeError);
    expect(() => PodSpec.toProtobuf({ containers: [{ name: "a", imag: "b" }] } as never)).toThrow(
      "containers[0].imag: unknown field",
    );
  });

  test("an array's map, which passes an index, still gets the envelope", () => {
    expect([pod, pod].map(Pod.toProtobuf).map(Pod.fromProtobuf)).toEqual([pod, pod]);
  });
});

test("a user's message from protoc-gen-es carries a Pod and a PodSpec", async () => {
  const { STRING, MESSAGE } = FieldDescriptorProto_Type;
  const label = FieldDescriptorProto_Label.OPTIONAL;
  // What protoc makes of the message in docs/data-model.md.
  const own = create(FileDescriptorProtoSchema, {
    name: "report.proto",
    syntax: "proto3",
    dependency: ["k8s.io/api/core/v1/generated.proto"],
    messageType: [
      {
        name: "Report",
        field: [
          { name: "cluster", jsonName: "cluster", number: 1, label, type: STRING },
          { name: "pod", jsonName: "pod", number: 2, label, type: MESSAGE, typeName: ".k8s.io.api.core.v1.Pod" },
          {
            name: "wanted",
            jsonName: "wanted",
            number: 3,
            label,
            type: MESSAGE,
            typeName: ".k8s.io.api.core.v1.PodSpec",
          },
        ],
      },
    ],
  });
  const folder = newFolder();
  generateProtobufEsWith(own, folder);
  const { ReportSchema } = await import(join(folder, "report_pb.js"));
  const { PodSchema, PodSpecSchema } = await import(join(folder, "k8s.io/api/core/v1/generated_pb.js"));

  const sent = create(ReportSchema, {
    cluster: "east",
    pod: fromBinary(PodSchema, Pod.toProtobuf(pod, noEnvelope)),
    wanted: fromBinary(PodSpecSchema, PodSpec.toProtobuf(pod.spec!)),
  });
  const report: any = fromBinary(ReportSchema, toBinary(ReportSchema, sent));

  expect(report.pod.metadata.name).toBe(pod.metadata!.name);
  expect(Pod.fromProtobuf(toBinary(PodSchema, report.pod), noEnvelope)).toEqual(pod);
  expect(PodSpec.fromProtobuf(toBinary(PodSpecSchema, report.wanted))).toEqual(pod.spec);
});
