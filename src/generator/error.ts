import { KubewireError } from "kubewire/runtime";

/** A fault in the generator's input or surroundings. Its message is for the user, who needs no stack. */
export class GeneratorError extends KubewireError {
  override name = "GeneratorError";
}
