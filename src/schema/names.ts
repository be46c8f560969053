// Kubernetes' rules for names. Each test of length comes first, so that no expression meets a long input.

const label = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
const labelPattern = new RegExp(`^${label}$`);
const subdomainPattern = new RegExp(`^${label}(?:\\.${label})*$`);
const wordPattern = /^[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?$/;

export const isDnsLabel = (text: string): boolean => text.length <= 63 && labelPattern.test(text);

export const isDnsSubdomain = (text: string): boolean => text.length <= 253 && subdomainPattern.test(text);

/** An RFC 1035 label, as versions and plurals are. */
export const isLetterLabel = (text: string): boolean => isDnsLabel(text) && text >= "a";

export const isKindName = (text: string): boolean => /^[-\w]+$/.test(text) && isLetterLabel(text.toLowerCase());

const isWord = (text: string): boolean => text.length <= 63 && wordPattern.test(text);

export const isLabelValue = (text: string): boolean => text === "" || isWord(text);

/** A label's key or a finalizer: a word, perhaps after a domain and a slash. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf("/");
  return slash < 0 ? isWord(text) : isDnsSubdomain(text.slice(0, slash)) && isWord(text.slice(slash + 1));
}
