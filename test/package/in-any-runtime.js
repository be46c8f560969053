import { clone, decodeWatch } from "kubewire";
import * as scheme from "kubewire/scheme";

const sorted = (value) =>
  JSON.stringify(value, (_, child) =>
    child?.constructor === Object
      ? Object.fromEntries(Object.entries(child).sort(([a], [b]) => (a < b ? -1 : 1)))
      : child,
  );
const sameBytes = (a, b) => a.length === b.length && a.every((byte, index) => byte === b[index]);

/** Runs the codecs on fixtures that `load` gets by name, and returns the names that passed. */
export async function check(load) {
  const passed = [];
  for (const name of JSON.parse(new TextDecoder().decode(await load("names.json")))) {
    const [bytes, json] = [await load(`${name}.pb`), await load(`${name}.json`)];
    const expected = JSON.parse(new TextDecoder().decode(json));
    const readings = [
      scheme.fromProtobuf(bytes),
      clone(scheme.fromProtobuf(bytes)),
      scheme.fromJson(json),
      JSON.parse(scheme.toJson(expected)),
    ];
    if (
      readings.every((reading) => sorted(reading) === sorted(expected)) &&
      sameBytes(scheme.toProtobuf(expected), bytes)
    )
      passed.push(name);
  }
  const events = [];
  const stream = new Blob([await load("watch.pb")]).stream();
  for await (const { type } of decodeWatch(scheme, stream, "application/vnd.kubernetes.protobuf;stream=watch"))
    events.push(type);
  return { passed, lastEvent: events.at(-1) };
}
