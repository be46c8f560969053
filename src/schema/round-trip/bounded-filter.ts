import fc from "fast-check";

const firstTries = 5000;
const laterTries = 25;

/** As `filter`, but it gives up instead of running forever where no value passes. */
export class BoundedFilter<T> extends fc.Arbitrary<T> {
  readonly #source: fc.Arbitrary<T>;
  readonly #accepts: (value: T) => boolean;
  readonly #giveUp: () => Error;
  #last: fc.Value<T> | undefined;

  constructor(source: fc.Arbitrary<T>, accepts: (value: T) => boolean, giveUp: () => Error) {
    super();
    this.#source = source;
    this.#accepts = accepts;
    this.#giveUp = giveUp;
  }

  generate(random: fc.Random, bias: number | undefined): fc.Value<T> {
    for (let tries = this.#last ? laterTries : firstTries; tries > 0; tries--) {
      const candidate = this.#source.generate(random, bias);
      if (this.#accepts(candidate.value)) return (this.#last = candidate);
    }
    // Where few values pass, a repeat is better than a run that fails by chance.
    if (this.#last) return this.#last;
    throw this.#giveUp();
  }

  canShrinkWithoutContext(value: unknown): value is T {
    return this.#source.canShrinkWithoutContext(value) && this.#accepts(value);
  }

  shrink(value: T, context: unknown): fc.Stream<fc.Value<T>> {
    return this.#source.shrink(value, context).filter((candidate) => this.#accepts(candidate.value));
  }
}
