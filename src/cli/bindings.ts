/** A codec's message, with the remedy if it is about a kind that the command does not know. */
export const withBindingsHint = (message: string): string =>
  message.startsWith("unknown kind ") ? `${message}; name its generated folder with --bindings` : message;
