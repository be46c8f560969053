// A kind from discovery has no field table and no schema. The server publishes its schema as OpenAPI.
import { isRecord, KubewireError, parseJson, type Fields, type Resource } from "kubewire/runtime";
import { fieldsOfSchema, type KnownFields } from "../../core/objects/fields.js";
import { json, segment } from "../transport/request.js";
import type { CallOptions, Session } from "../transport/session.js";

interface Schema extends Fields {
  $ref?: string;
  allOf?: Schema[];
  "x-kubernetes-group-version-kind"?: { group: string; version: string; kind: string }[];
}

function fieldsInDocument(document: unknown, { group, version, kind }: Resource): KnownFields {
  const schemas = (document as { components?: { schemas?: Record<string, Schema> } }).components?.schemas ?? {};
  function resolve(schema: Schema): Fields {
    const name = (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split("/").at(-1);
    if (name === undefined) return schema;
    const target = schemas[name];
    // A Go type with its own JSON, such as RawExtension, is published as an object without properties.
    return target && isRecord(target["properties"]) ? target : {};
  }
  const own = Object.values(schemas).find((schema) =>
    schema["x-kubernetes-group-version-kind"]?.some(
      (each) => each.group === group && each.version === version && each.kind === kind,
    ),
  );
  if (!own) throw new KubewireError("the server publishes no schema for it");
  return fieldsOfSchema(own, resolve);
}

/** A program may make a selection for each request, and a document can have megabytes. */
const fetched = new WeakMap<Resource, KnownFields>();

/** The fields of a kind, as the server's OpenAPI document has them. */
export async function publishedFields(session: Session, kind: Resource, options: CallOptions): Promise<KnownFields> {
  const group = kind.group ? `apis/${segment("the group", kind.group)}` : "api";
  const request = { method: "GET", path: `/openapi/v3/${group}/${segment("the version", kind.version)}`, accept: json };
  const known =
    fetched.get(kind) ??
    (await session.send(request, options, ({ bytes }) => fieldsInDocument(parseJson(bytes), kind)));
  fetched.set(kind, known);
  return known;
}
