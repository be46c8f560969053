// Prints the codecs of the messages that are not kinds, such as PodSpec. They have a file of their own, so that
// importing a group's kinds does not pay for them.
import { wirePath, type Context } from "./imports.js";
import { pure } from "./syntax.js";

export const messagesPath = (modulePath: string): string => `${modulePath}.messages`;

export function printMessages({ module, imports }: Context): string[] {
  return module.declarations
    .filter((each) => each.form === "struct" && each.protobuf && !each.kind)
    .map(({ name }) => {
      const wire = imports.generated(wirePath(module.path), false);
      return [
        `export type ${name} = ${imports.generated(module.path, true)}.${name};`,
        `export const ${name}: ${imports.runtimeType("MessageCodec")}<${name}> =`,
        `  ${pure} ${imports.runtime("messageCodec")}(${wire}.decode${name}, ${wire}.encode${name});`,
      ].join("\n");
    });
}
