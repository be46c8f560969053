/** The largest input, in bytes; for text, in UTF-16 units. */
export const maxInputSize: number = 32 * 1024 * 1024;

export const tooLarge: string = "larger than the limit of 32 MiB";

/** How deep mappings and sequences may nest, aliases included. */
export const maxNesting: number = 200;

export const nestedTooDeep: string = `nested deeper than the limit of ${maxNesting} levels`;

/** How many values the aliases of one input may stand for. Their text may add up to `maxInputSize`. */
export const maxAliasedValues: number = 1_000_000;

export const tooManyAliases: string = "aliases expand past the limit of 1,000,000 values or 32 MiB of text";
