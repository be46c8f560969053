import type {
  CustomResourceColumnDefinition,
  CustomResourceDefinition,
  WebhookConversion,
} from "kubewire/apiextensions/v1";
import type { ListMeta, ObjectMeta } from "kubewire/meta/v1";
import type { JsonCodec, Kind, KindGuard, ResourceFacts, Scope } from "kubewire/runtime";
import type { Rule, ScalePaths, SchemaFacts } from "../definitions/schema.js";
import type { WithBuiltIns } from "./built-in.js";

/**
 * A schema of any library that implements Standard JSON Schema (https://standardschema.dev/json-schema).
 *
 * Schemas of zod, arktype and valibot are translated as below. For any other library, the CRD means what the library's
 * JSON Schema says.
 *
 * - A nullable value becomes `nullable: true`, and a union of literals becomes an `enum`.
 * - A union of integers and strings becomes `x-kubernetes-int-or-string`.
 * - A union of objects becomes one object with all their fields, and `anyOf` or `oneOf` with each alternative's
 *   conditions.
 * - Any value, or a loose object, becomes `x-kubernetes-preserve-unknown-fields`.
 * - Limits on a record's keys become a CEL rule, in zod and valibot.
 * - A regular expression becomes a `pattern` in RE2 that matches the same strings, with the flags applied.
 * - A format, such as an email address, becomes the library's pattern, because the server's formats accept other
 *   strings. zod's `iso.datetime()` and `iso.date()` also keep their `format`, so that CEL sees timestamps.
 * - valibot and arktype count an emoji as two characters. A string's length becomes a CEL rule or an `anyOf` that
 *   counts the same way.
 *
 * These schemas are refused:
 *
 * - Recursion, tuples, and unions of other types.
 * - A default, a rule or strictness in only some alternatives of a union.
 * - Limits on a record's keys whose CEL rule would cost too much. Set `maxProperties`, and limit each list around the
 *   record.
 * - A backreference, and lookaround that is not directly after `^` or before `$`.
 * - A pattern that counts halves of emoji, such as `/^.{3}$/`. Add the flag `u`.
 * - A format that needs code, such as a JWT or a card number.
 * - `multipleOf(0.01)`, which the server rounds wrongly. Halves, quarters and so on work.
 * - A default that changes or breaks its schema, and a CEL rule that does not compile.
 * - `catch`, `fallback`, `coerce`, and a pipe of two schemas.
 *
 * The server still differs from the library in these ways:
 *
 * - It runs no refinement or transform. Limits after a transform such as `trim` apply to the value as it was written.
 * - Before it validates, it drops unknown fields, and a `null` in a field that is not nullable.
 * - In a union of objects, a field that only another alternative declares must still fit that alternative's schema.
 * - It never takes a list for an object. valibot and arktype do, if the object has no required fields.
 * - It checks a URL by a pattern, which ignores the Unicode rules for host names. The pattern refuses a host with `%`
 *   escapes, a tab, or an IPv4 address in hexadecimal.
 * - Integers have 64 bits. A fraction passes `multipleOf` if it is within a billionth of a multiple.
 * - It does not fill in a default of `null`.
 *
 * zod 4.2 hides a pattern's flags and a format's details if you use both a schema and one derived from it. zod 4.3 does
 * not.
 */
export interface StandardJsonSchema<Input = unknown, Output = Input> {
  /** What the standard asks every schema to provide. */
  readonly "~standard": {
    /** The name of the schema library, such as `zod`. */
    readonly vendor?: string | undefined;
    /** The types that the schema takes and gives. They exist only for the compiler. */
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    /** Converts the schema to JSON Schema. */
    readonly jsonSchema: {
      /** Gives the JSON Schema of the values that the schema takes. */
      readonly input: (options: {
        /** The version of JSON Schema to write. */
        target: "draft-2020-12";
        /** Options that only one library understands. */
        libraryOptions?: Record<string, unknown> | undefined;
      }) => Record<string, unknown>;
    };
    /** Checks a value against the schema. */
    readonly validate?: (value: unknown) => unknown;
  };
}

/** One version of a CRD. */
export interface VersionOptions {
  /** The schema of `spec`. Objects must have a spec, unless the schema is optional. */
  spec: StandardJsonSchema;
  /** The schema of `status`. It gives the version a `status` subresource. */
  status?: StandardJsonSchema | undefined;
  /** What `kubectl explain` says of the kind. */
  description?: string | undefined;
  /** CEL rules, in which `self` is the whole object. */
  rules?: readonly (string | Rule)[] | undefined;
  /** Gives the version a `scale` subresource. */
  scale?: ScalePaths | undefined;
  /** The columns that `kubectl get` shows. */
  printerColumns?: readonly CustomResourceColumnDefinition[] | undefined;
  /** Paths such as `.spec.colour`, for field selectors. */
  selectableFields?: readonly string[] | undefined;
  /** `true`, or the warning that clients get. */
  deprecated?: boolean | string | undefined;
  /** `false` keeps a version only for what is stored in it. */
  served?: boolean | undefined;
}

/** The argument of `defineCrd`. */
export interface CrdOptions {
  /** A domain that you own, such as `example.com`. */
  group: string;
  /** Such as `Site`. */
  kind: string;
  /** The name in URLs and roles, such as `sites`. */
  plural: string;
  /** Whether objects live in a namespace. */
  scope: Scope;
  /** Each version by its name, such as `v1`. */
  versions: Record<string, VersionOptions>;
  /** The version that the server stores; needed if there are several. */
  storage?: string | undefined;
  /** The default is the kind in lower case. */
  singular?: string | undefined;
  /** Abbreviations for kubectl, as `po` is for pods. */
  shortNames?: readonly string[] | undefined;
  /** Groups of kinds that kubectl lists together, such as `all`. */
  categories?: readonly string[] | undefined;
  /**
   * Where the server finds the conversion webhook; needed if the versions differ in their fields or types. With `"None"`,
   * the server only changes `apiVersion`, and drops the fields that the other version lacks.
   * `"Webhook"` leaves the address to `manager.manifests`.
   */
  conversion?: NonNullable<WebhookConversion["clientConfig"]> | "Webhook" | "None" | undefined;
  /** Labels and annotations of the CRD itself. */
  metadata?: Pick<ObjectMeta, "labels" | "annotations"> | undefined;
}

type TypesOf<S> = S extends StandardJsonSchema<infer Input, infer Output> ? { input: Input; output: Output } : never;

/** The server fills in defaults, but runs none of a library's transforms. */
type Side<S, Which extends "input" | "output"> = WithBuiltIns<
  [TypesOf<S>["output"]] extends [TypesOf<S>["input"]] ? TypesOf<S>[Which] : TypesOf<S>["input"]
>;

type Parts<V extends VersionOptions, Which extends "input" | "output"> = (undefined extends Side<V["spec"], Which>
  ? { spec?: Side<V["spec"], Which> }
  : { spec: Side<V["spec"], Which> }) &
  (V extends { status: infer S } ? { status?: Side<S, Which> | undefined } : unknown);

type ApiVersion<O extends CrdOptions, Name> = `${O["group"]}/${Name & string}`;

/** An object of one version, as it is written. */
export type DefinedObject<O extends CrdOptions, Name extends keyof O["versions"]> = {
  /** The kind's group and version. The client fills it in. */
  apiVersion?: ApiVersion<O, Name> | undefined;
  /** The kind's name. The client fills it in. */
  kind?: O["kind"] | undefined;
  /** The object's name, namespace, labels and so on. */
  metadata?: ObjectMeta | undefined;
} & Parts<O["versions"][Name], "input">;

interface SubresourceOf<ApiVersion, KindName> {
  /** The group and version of what the subresource reads and writes. */
  readonly apiVersion: ApiVersion;
  /** The kind that the subresource reads and writes. */
  readonly kind: KindName;
  /** What can be done with the subresource. */
  readonly verbs: readonly ("get" | "patch" | "update")[];
}

/** A kind from `defineCrd`. It has all that a kind from `kubewire crd` has. */
export interface DefinedKind<
  Version extends string,
  Name extends string,
  T extends object,
  Filled,
  In extends Scope,
  Subresources extends ResourceFacts["subresources"],
>
  extends
    JsonCodec<T, T & { apiVersion: Version; kind: Name }>,
    KindGuard<T & { apiVersion: Version; kind: Name }>,
    ResourceFacts,
    SchemaFacts {
  readonly apiVersion: Version;
  readonly version: Version extends `${string}/${infer Own}` ? Own : string;
  readonly kind: Name;
  readonly scope: In;
  readonly subresources: Subresources;
  readonly list: Kind<{ metadata?: ListMeta | undefined; items: T[] }>;
  /** The type of a stored object, which has its defaults. There is no such property at run time. */
  readonly "~stored"?: Filled;
}

type SubresourcesOf<O extends CrdOptions, Name extends keyof O["versions"]> = {
  readonly [Key in keyof O["versions"][Name] & ("status" | "scale")]: Key extends "status"
    ? SubresourceOf<ApiVersion<O, Name>, O["kind"]>
    : SubresourceOf<"autoscaling/v1", "Scale">;
};

/** The result of `defineCrd`. */
export interface DefinedCrd<O extends CrdOptions> {
  /** For `client.applyManifest([crd], …)`, or `toYaml(crd)`. */
  readonly crd: CustomResourceDefinition & {
    /** The group and version that every CRD has. */
    apiVersion: "apiextensions.k8s.io/v1";
    /** The kind that every CRD has. */
    kind: "CustomResourceDefinition";
    /** The CRD's name is the plural and the group, such as `sites.example.com`. */
    metadata: { name: string };
  };
  /** A kind for each version, for the client, informers, controllers, webhooks and `validate`. */
  readonly versions: {
    readonly [Name in keyof O["versions"]]: DefinedKind<
      ApiVersion<O, Name>,
      O["kind"],
      DefinedObject<O, Name>,
      Parts<O["versions"][Name], "output">,
      O["scope"],
      SubresourcesOf<O, Name>
    >;
  };
}
