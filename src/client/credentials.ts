export interface Credentials {
  authorization?: string | undefined;
  /** The client certificate in use, by which a renewal shows. */
  cert?: string | undefined;
  /** When to load them again, in milliseconds since 1970. */
  expiresAt: number;
}

export interface CredentialCache {
  /** The credentials, if they are at hand and have not expired. */
  current(): Credentials | undefined;
  /** Loads credentials, unless another request has already replaced the `refused` ones. */
  renew(refused?: Credentials): Promise<Credentials>;
}

/** Kubernetes replaces a token file well over a minute before its token expires. */
export const inOneMinute = (): number => Date.now() + 60_000;

/** Requests that need credentials at the same time share one load. */
export function cacheCredentials(load: () => Promise<Credentials>): CredentialCache {
  let cached: Credentials | undefined;
  let loading: Promise<Credentials> | undefined;
  const current = (): Credentials | undefined => (cached && Date.now() < cached.expiresAt ? cached : undefined);
  return {
    current,
    async renew(refused) {
      if (refused === cached) cached = undefined;
      return (
        current() ??
        (loading ??= load()
          .then((loaded) => (cached = loaded))
          .finally(() => (loading = undefined)))
      );
    },
  };
}
