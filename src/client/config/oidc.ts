// Mirrors `oidcAuthProvider.idToken` in client-go's plugin/pkg/client/auth/oidc/oidc.go.
import { expiryMarginMs } from "../../core/async/timing.js";
import { reloadOidcLogin } from "./kubeconfig.js";
import { failToRefresh, fieldsOfJson, refreshTokens } from "./oidc-issuer.js";
import { saveTokens } from "./save-tokens.js";
import type { OidcLogin } from "./settings.js";

type Settings = OidcLogin["config"];

export interface IdToken {
  token: string;
  expiresAt: number;
}

/** In milliseconds since 1970; 0 for a token that does not say. */
function expiryOf(token = ""): number {
  const claims = fieldsOfJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  return Number(claims["exp"]) * 1000 || 0;
}

const isFresh = (settings: Settings): boolean => expiryOf(settings["id-token"]) - expiryMarginMs > Date.now();

/** What each login's file was last known to hold. */
const savedTokens = new WeakMap<OidcLogin, string>();

const tokensIn = (settings: Settings): string => `${settings["id-token"]} ${settings["refresh-token"]}`;

/** kubectl or another client may have refreshed the login, and so used up our refresh token. */
async function catchUpWithFile(login: OidcLogin, file: string): Promise<void> {
  const known = savedTokens.get(login) ?? tokensIn(login.config);
  const saved = (await reloadOidcLogin(file, login.user).catch(() => undefined))?.config;
  if (saved && tokensIn(saved) !== known) login.config = saved;
  savedTokens.set(login, saved ? tokensIn(saved) : known);
}

async function load(login: OidcLogin, warn: (warning: string) => void): Promise<IdToken> {
  const { file, user } = login;
  if (file) await catchUpWithFile(login, file);
  if (!isFresh(login.config)) {
    const tokens = await refreshTokens(login.config);
    login.config = { ...login.config, ...tokens };
    // An issuer may take each refresh token only once, so without this the user's kubectl would be logged out.
    if (file) {
      await saveTokens(file, user, tokens).catch(({ code = "its content has changed" }: NodeJS.ErrnoException) =>
        warn(`could not save the refreshed OIDC tokens in ${file}: ${code}`),
      );
    }
    if (!tokens["id-token"]) failToRefresh("the issuer sent no id_token; log in with the scope openid");
  }
  const token = login.config["id-token"]!;
  return { token, expiresAt: expiryOf(token) - expiryMarginMs };
}

/** The load that is under way on each file. Clients take turns, so that two do not spend one refresh token. */
const turns = new Map<string, Promise<unknown>>();

export function loadIdToken(login: OidcLogin, warn: (warning: string) => void): Promise<IdToken> {
  const { file } = login;
  if (!file) return load(login, warn);
  const turn = Promise.allSettled([turns.get(file)]).then(() => load(login, warn));
  turns.set(file, turn);
  return turn.finally(() => turns.get(file) === turn && turns.delete(file));
}
