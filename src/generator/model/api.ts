// An API that is written in Go, described as data. Kubernetes is one such API, and anyone's module is another.
import type { Descriptions, FieldFacts, MessageFacts, Obstacle, PackageFacts } from "../read/facts.js";
import type { Declaration, Field, KindInfo, Module, Reference, Scalar, Type } from "./types.js";

export interface Message extends MessageFacts {
  name: string;
  /** Such as `k8s.io.api.apps.v1.Deployment`. */
  fullName: string;
  owner: PackageFacts;
}

/** What the generator knows about an API's types by their names. Patterns match a message's or a field's full name. */
export interface Choices {
  /** Messages with their own JSON form, and the runtime type that stands for each. */
  scalarMessages: [RegExp, Scalar][];
  /** Messages that JSON shows as one of their two fields. */
  unionMessages: [RegExp, "OneOrList" | "BooleanOr"][];
  /** Messages that get no binding. A field of one is an obstacle. */
  omittedMessages: RegExp[];
  /** Lists that Go would show as `null` when empty, but that the server's validation keeps non-empty. */
  neverEmptyFields: RegExp[];
}

export interface GoApi {
  packages: PackageFacts[];
  /** Another API whose types these packages use. */
  imported?: DeclaredApi;
  choices: Choices;
  descriptions?: Descriptions | undefined;
  /** Where a package's module goes. Undefined for a package whose messages the runtime handles. */
  pathOf(owner: PackageFacts): string | undefined;
  /** Undefined for a message that is not a kind. */
  kindOf(message: Message): KindInfo | undefined;
  /** Whether a field's type says that it is there, and whether `validate` insists on it. */
  requirementsOf(message: Message, field: FieldFacts): Required<Pick<Field, "required" | "mustBeGiven">>;
}

/** An obstacle, and the declaration that has no protobuf codec because of it. */
export interface Loss extends Required<Obstacle> {
  declaration: Declaration;
  /** The declaration's type is not exact either. */
  isInexact: boolean;
}

/** The types that fields can have. */
export interface Bindings {
  /** By a message's full name. */
  messages: Map<string, { message: Message; type: Type }>;
  /** By an enumeration's full name. */
  enumerations: Map<string, Reference>;
}

export interface DeclaredApi extends Bindings {
  modules: Module[];
  /** The API's own messages, without the imported ones. */
  declarations: Map<Message, Declaration>;
  losses: Loss[];
}

export const lookUp = <T>(table: [RegExp, T][], name: string): T | undefined =>
  table.find(([pattern]) => pattern.test(name))?.[1];

/** Such as `k8s.io/api/apps/v1.Deployment`: how a message is named to the user. */
export const goNameOf = ({ owner, name }: Message): string => `${owner.importPath}.${name}`;

/** The fields that Go's JSON has. */
export const fieldsInJson = ({ fields, jsonOnly = [] }: MessageFacts): FieldFacts[] =>
  [...fields, ...jsonOnly].filter(({ json, inline }) => json !== undefined || inline);

export const isListKind = (message: Message): boolean =>
  Boolean(message.typeMeta) &&
  message.name.endsWith("List") &&
  fieldsInJson(message).some(({ json, label }) => json === "items" && label === "repeated");

/** The rule of kube-openapi, for a field that no OpenAPI document describes. */
export const isRequiredByTags = ({ omitempty, optional }: FieldFacts): boolean => !omitempty && !optional;
