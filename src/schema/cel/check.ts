// Checks a rule's types, as cel-go's checker does when a CRD is installed. Where the two differ, this one accepts.
import type { Call, Entry, Expression, Loop } from "./parse.js";
import { isFunction, signaturesOf, type Signature } from "./signatures.js";
import { commonType, dyn, escapeName, nameOf, type, unescapeKeyword, unknown, type Type } from "./types.js";

/** What the checker finds out about an expression. */
export interface Checked {
  /** The type of the whole expression. */
  type: Type;
  /** Why the server would not compile it. */
  faults: string[];
  /** The first fault that is an unknown variable or function. A rule with any other fault can still be evaluated. */
  undeclared: string | undefined;
  /** The type of each part of it. */
  types: Map<Expression, Type>;
  /** The parts that stand for a type, such as `string` or `google.protobuf.Duration`, with its name. */
  typeNames: Map<Expression, string>;
  usesOldSelf: boolean;
}

type Scope = ReadonlyMap<string, Type>;

const bool = type("bool");
const isOpen = (given: Type): boolean => given === dyn || given === unknown;
const hasUnknown = (given: Type): boolean => given === unknown || given.params.some(hasUnknown);

/** Such as `a.b.c`, if the expression is only names and dots, and does not start with a variable. */
function qualifiedName(node: Expression, scope: Scope): string | undefined {
  if (node.kind === "name") return scope.has(node.name) ? undefined : node.name;
  const start = node.kind === "select" && node.form === "." && qualifiedName(node.holder, scope);
  return start ? `${start}.${node.field}` : undefined;
}

const knownTypeName =
  /^(bool|bytes|double|int|uint|string|list|map|null_type|optional_type|type|google\.protobuf\.\w+|net\.(IP|CIDR)|kubernetes\.\w+)$/;

/** The server's parser allows this much nesting. */
const maxDepth = 250;

/** Whether the server's parser counts a node as a level of nesting. */
const isLevel = (node: Expression): boolean =>
  node.kind === "call"
    ? node.isMethod || /^([-+*/%]|[<>=!]=|[<>]|in|\?:|\[\??\])$/.test(node.name)
    : node.kind === "select" || node.kind === "loop";

/** The result of a call with arguments of these types, or undefined if the signature does not take them. */
function resultOf({ params, result }: Signature, args: Type[]): Type | undefined {
  const bound = new Map<string, Type>();
  const isPlaceholder = ({ name }: Type): boolean => name === "A" || name === "B";

  function matches(param: Type, arg: Type): boolean {
    if (isPlaceholder(param)) {
      const common = commonType(bound.get(param.name) ?? unknown, arg);
      if (common) bound.set(param.name, common);
      return common !== undefined;
    }
    if (param.name !== arg.name) return commonType(param, arg) !== undefined;
    return param.params.every((inner, index) => matches(inner, arg.params[index]!));
  }

  function filled(given: Type): Type {
    if (isPlaceholder(given)) return bound.get(given.name) ?? unknown;
    return given.params.length > 0 ? type(given.name, ...given.params.map(filled)) : given;
  }

  const isMatch = params.length === args.length && params.every((param, index) => matches(param, args[index]!));
  return isMatch ? filled(result) : undefined;
}

function describeCall({ name, isMethod }: Call, args: Type[]): string {
  const names = args.map(nameOf);
  if (!/^[a-z]/.test(name) || name === "in") return `the operator ${name.replace("_", "")} for (${names.join(", ")})`;
  return `${isMethod ? `${names.shift()}.` : ""}${name}(${names.join(", ")})`;
}

/** `self.max-size` is a subtraction, so it is worth saying how such a name is written. */
function adviceOn(field: string, fields: Map<string, Type>): string {
  const meant = [...fields.keys()].find(
    (name) => name.toLowerCase() === field.toLowerCase() || name.startsWith(escapeName(`${field}-`)),
  );
  return meant ? `; did you mean ${meant}?` : "";
}

class Checker {
  readonly faults: string[] = [];
  readonly types = new Map<Expression, Type>();
  readonly typeNames = new Map<Expression, string>();
  undeclared: string | undefined;
  usesOldSelf = false;
  #depth = 0;
  /** Only in the arguments of `format` may a list or a map mix types. */
  #formatDepth = 0;

  #fault(message: string): Type {
    this.faults.push(message);
    return unknown;
  }

  #undeclared(message: string): Type {
    this.undeclared ??= message;
    return this.#fault(message);
  }

  check(node: Expression, scope: Scope): Type {
    const levels = isLevel(node) ? 1 : 0;
    if ((this.#depth += levels) > maxDepth) this.#fault(`it is nested more than ${maxDepth} deep`);
    const result = this.#typeOf(node, scope);
    this.#depth -= levels;
    this.types.set(node, result);
    return result;
  }

  #typeOf(node: Expression, scope: Scope): Type {
    const name = qualifiedName(node, scope);
    if (name && knownTypeName.test(name)) {
      this.typeNames.set(node, name);
      return type("type");
    }
    switch (node.kind) {
      case "literal":
        return type(literalTypeName(node.value));
      case "name":
        this.usesOldSelf ||= node.name === "oldSelf";
        return scope.get(node.name) ?? this.#undeclared(`there is no variable ${node.name}`);
      case "select": {
        const holder = this.check(node.holder, scope);
        const isOptional = holder.name === "optional";
        const field = this.#field(isOptional ? holder.params[0]! : holder, node.field);
        return node.form === "has" ? bool : isOptional || node.form === ".?" ? type("optional", field) : field;
      }
      case "list":
        return type("list", this.#values(node.entries, scope));
      case "map": {
        const keys = this.#shared(node.entries.map(({ key }) => this.check(key!, scope)));
        return type("map", keys, this.#values(node.entries, scope));
      }
      case "call":
        return this.#call(node, scope);
      case "loop":
        return this.#loop(node, scope);
    }
  }

  #field(holder: Type, field: string): Type {
    const fields = holder.fields?.();
    if (isOpen(holder)) return holder;
    if (holder.name === "map") return holder.params[1]!;
    if (!fields) return this.#fault(`a value of type ${nameOf(holder)} has no field ${field}`);
    return fields.get(unescapeKeyword(field)) ?? this.#fault(`there is no field ${field}${adviceOn(field, fields)}`);
  }

  /** The parameters of a type that must be a `name`. */
  #paramsOf(given: Type, name: string, where: string): Type[] {
    if (given.name === name) return given.params;
    const param = isOpen(given) ? given : this.#fault(`${where} must be of type ${name}, not ${nameOf(given)}`);
    return [param, param];
  }

  #values(entries: Entry[], scope: Scope): Type {
    return this.#shared(
      entries.map(({ value, isOptional }) => {
        const given = this.check(value, scope);
        return isOptional ? this.#paramsOf(given, "optional", "an entry with ?")[0]! : given;
      }),
    );
  }

  #shared(types: Type[]): Type {
    return types.reduce(
      (one, other) =>
        commonType(one, other) ??
        (this.#formatDepth > 0 ? dyn : this.#fault(`a list or a map cannot mix ${nameOf(one)} and ${nameOf(other)}`)),
      unknown,
    );
  }

  #call(node: Call, scope: Scope): Type {
    if (node.name === "format") this.#formatDepth++;
    const args = node.args.map((arg) => this.check(arg, scope));
    if (node.name === "format") this.#formatDepth--;
    if (!isFunction(node.name)) return this.#undeclared(`there is no function ${node.name}`);
    const [first, ...others] = signaturesOf(node.name)
      .filter(({ isMethod }) => isMethod === node.isMethod)
      .flatMap((signature) => resultOf(signature, args) ?? []);
    if (!first) return this.#fault(`there is no overload of ${describeCall(node, args)}`);
    if (others.every((other) => nameOf(other) === nameOf(first))) return first;
    return args.some(hasUnknown) ? unknown : dyn;
  }

  /** The type of the index or key, and of the item or value, of what a loop runs over. */
  #entryOf(name: string, range: Type): Type[] {
    if (name.startsWith("opt")) return [unknown, ...this.#paramsOf(range, "optional", `the receiver of ${name}()`)];
    if (range.name === "map") return range.params;
    return isOpen(range)
      ? [range, range]
      : [type("int"), ...this.#paramsOf(range, "list", `the receiver of ${name}()`)];
  }

  #loop({ name, range, variables, filter, body }: Loop, outer: Scope): Type {
    const rangeType = this.check(range, outer);
    const [key, value] = this.#entryOf(name, rangeType) as [Type, Type];
    const types = variables.length === 2 || rangeType.name === "map" ? [key, value] : [value];
    const scope = new Map([...outer, ...variables.map((variable, index) => [variable, types[index]!] as const)]);
    if (filter) this.#paramsOf(this.check(filter, scope), "bool", `the condition of ${name}()`);
    const result = this.check(body, scope);
    switch (name) {
      case "map":
      case "transformList":
        return type("list", result);
      case "transformMap":
        return type("map", key, result);
      case "transformMapEntry":
        return type("map", ...this.#paramsOf(result, "map", `the result of ${name}()`));
      case "sortBy":
        return type("list", value);
      case "optMap":
        return type("optional", result);
      case "optFlatMap":
        return type("optional", this.#paramsOf(result, "optional", `the result of ${name}()`)[0]!);
      default:
        this.#paramsOf(result, "bool", `the condition of ${name}()`);
        return name === "filter" ? type("list", types[0]!) : bool;
    }
  }
}

function literalTypeName(value: unknown): string {
  if (typeof value === "object") return value === null ? "null" : value instanceof Uint8Array ? "bytes" : "uint";
  return { bigint: "int", number: "double", boolean: "bool" }[typeof value as string] ?? "string";
}

/** Checks a rule or a `messageExpression` on a value of the type `self`. */
export function check(expression: Expression, self: Type, optionalOldSelf = false): Checked {
  const checker = new Checker();
  const scope = new Map(Object.entries({ self, oldSelf: optionalOldSelf ? type("optional", self) : self }));
  const result = checker.check(expression, scope);
  const { faults, undeclared, types, typeNames, usesOldSelf } = checker;
  return { type: result, faults, undeclared, types, typeNames, usesOldSelf };
}
