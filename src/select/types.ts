import type { JsonValue } from "kubewire/runtime";

type Element<T> = NonNullable<T> extends readonly (infer Item)[] ? NonNullable<Item> : NonNullable<T>;

type Inner<T> = unknown extends T
  ? AnySelection
  : JsonValue extends T | null
    ? AnySelection
    : T extends object
      ? Selection<T>
      : never;

export interface AnySelection {
  readonly [key: string]: boolean | AnySelection | undefined;
}

/** `true` takes a field, an object takes some of its fields, and `false` takes all but it. A list stands for its items. */
export type Selection<T> = { readonly [Key in keyof T]?: boolean | Inner<Element<T[Key]>> };

/** `S`, with `never` for each key that `T` lacks. A constraint alone would let a misspelt key compile. */
export type Known<S, T> = unknown extends T
  ? S
  : string extends keyof T
    ? S
    : {
        [Key in keyof S]: Key extends keyof T
          ? S[Key] extends boolean
            ? S[Key]
            : Known<S[Key], Element<T[Key]>>
          : never;
      };

type KeepsRest<S> = false extends S[keyof S]
  ? true
  : [keyof S] extends [never]
    ? false
    : { [Key in keyof S]: S[Key] extends object ? KeepsRest<S[Key]> : false }[keyof S] extends true
      ? true
      : false;

type Part<T, S> = S extends true
  ? T
  : unknown extends T
    ? T
    : JsonValue extends T | null
      ? T
      : T extends readonly (infer Item)[]
        ? Part<Item, S>[]
        : T extends object
          ? Picked<T, S>
          : T;

type IsKept<Key, S> = Key extends keyof S ? (S[Key] extends false ? false : true) : KeepsRest<S>;

export type Picked<T, S> = string extends keyof T
  ? KeepsRest<S> extends true
    ? T
    : { -readonly [Key in keyof S & keyof T]?: Part<T[Key], S[Key]> }
  : {
      [Key in keyof T as IsKept<Key, S> extends true ? Key : never]: Key extends keyof S
        ? Part<T[Key], S[Key]>
        : T[Key];
    };

/** Marks an object of which only some fields were read. */
export interface IsSelected {
  /** The mark by which writes know that fields are missing. */
  readonly $selected?: string;
}

/** What a write that replaces everything asks for. */
export interface IsWhole {
  /** Only an object from `select` has this key. */
  readonly $selected?: never;
}

/** The fields of `T` that the selection `S` takes. */
export type Selected<T, S> = T extends { items: unknown[] }
  ? Picked<Omit<T, "items"> & { items: (T["items"][number] & IsSelected)[] }, MarkItems<S>>
  : Picked<T, S> & IsSelected;

type MarkItems<S> = S extends { items: infer Items extends object }
  ? Omit<S, "items"> & { items: KeepsRest<Items> extends true ? Items : Items & { $selected: true } }
  : S;
