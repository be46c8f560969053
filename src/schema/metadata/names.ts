import { isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from "../../core/objects/names.js";

export interface TextRule {
  test(text: string): boolean;
  message: string;
}

const word = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const qualifiedName: TextRule = {
  test: isQualifiedName,
  message: `must be ${word}, perhaps after a DNS subdomain and "/"`,
};

export const labelValue: TextRule = { test: isLabelValue, message: `must be empty or ${word}` };

export const dnsLabel: TextRule = {
  test: isDnsLabel,
  message: 'must be at most 63 lower-case letters, digits and "-", with no "-" at an end',
};

export const subdomain: TextRule = {
  test: isDnsSubdomain,
  message: 'must be at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end',
};

export const pathSegment: TextRule = {
  test: (text) => !/^\.\.?$|[/%]/.test(text),
  message: 'must not be "." or "..", nor hold "/" or "%"',
};

/** For the start of a generated name. The server takes a final hyphen, with the character before it, for one letter. */
export const asPrefix = ({ test, message }: TextRule): TextRule => ({
  test: (text) => test(text.replace(/.-$/s, "a")),
  message,
});
