import { readShared } from "./shared.js";

/** The folder of openshift/api at commit 2a3d73913, which the fixtures were made from. */
export const openshiftFolder = process.env.KUBEWIRE_OPENSHIFT;

/** Objects as that module's own Go code marshals them. */
export const openshiftFixtures = () =>
  readShared("openshift/fixtures.jsonl")
    .toString()
    .trim()
    .split("\n")
    .map((line) => {
      const { name, json, protobuf, protobufFromJson = protobuf } = JSON.parse(line);
      return {
        name: name as string,
        json,
        protobuf: Buffer.from(protobuf, "base64"),
        // Go's JSON loses a pointer to a zero time, so the way back can give other bytes.
        protobufFromJson: Buffer.from(protobufFromJson, "base64"),
      };
    });
