// Mirrors `oidcAuthProvider.idToken` in client-go's plugin/pkg/client/auth/oidc/oidc.go.
import { isRecord, type Fields } from "kubewire/runtime";
import { chunkReader, readAll, withSizeLimit } from "../../core/streams/chunks.js";
import { expiryMarginMs } from "../../core/async/timing.js";
import { ConfigError, isLoopback, parseUrl } from "../../core/input/urls.js";
import { createPool } from "../../net/pool.js";
import { chooseProxy } from "../../net/proxy.js";
import { readPem } from "./files.js";
import { reloadOidcLogin } from "./kubeconfig.js";
import { saveTokens } from "./save-tokens.js";
import type { OidcLogin } from "./settings.js";

type Settings = OidcLogin["config"];

export interface IdToken {
  token: string;
  expiresAt: number;
}

const timeLimitMs = 30_000;

/** No error quotes a reply, which may hold a token. One with a `cause` is worth another try. */
function fail(problem: string, cause?: unknown): never {
  throw new ConfigError(`cannot refresh the OIDC token: ${problem}`, cause ? { cause } : undefined);
}

function recordIn(json: string): Fields {
  try {
    const value: unknown = JSON.parse(json);
    return isRecord(value) ? value : {};
  } catch {
    return {};
  }
}

/** In milliseconds since 1970; 0 for a token that does not say. */
function expiryOf(token = ""): number {
  const claims = recordIn(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  return Number(claims["exp"]) * 1000 || 0;
}

async function askIssuer(
  settings: Settings,
  address: string,
  form?: Record<string, string>,
  authorization?: string,
): Promise<{ status: number; fields: Fields }> {
  const url = parseUrl("the OIDC issuer", address, ["https", "http"]);
  if (url.protocol === "http:" && !isLoopback(url)) fail(`it would go to ${url.origin} unencrypted; use https`);
  const { "idp-certificate-authority-data": data = "", "idp-certificate-authority": file } = settings;
  const ca = await readPem("the issuer's authority", Buffer.from(data, "base64").toString(), data ? undefined : file);
  const pool = createPool({ server: url, proxy: chooseProxy(url, undefined, process.env), identity: { ca } });
  const headers = Object.entries({
    accept: "application/json",
    ...(form && { "content-type": "application/x-www-form-urlencoded" }),
    ...(authorization && { authorization }),
  });
  const signal = AbortSignal.timeout(timeLimitMs);
  try {
    const body = form && `${new URLSearchParams(form)}`;
    const reply = await pool.request(url, { method: form ? "POST" : "GET", headers, body, signal });
    if (reply.statusCode >= 500) throw new Error(`it answered ${reply.statusCode}`);
    const bytes = await readAll(
      withSizeLimit(chunkReader(reply.body), 2 ** 20, () => new Error("its reply is too long")),
    );
    return { status: reply.statusCode, fields: recordIn(new TextDecoder().decode(bytes)) };
  } catch (error) {
    fail(`${url.origin}: ${signal.aborted ? "no reply in time" : (error as Error).message}`, error);
  } finally {
    pool.destroy();
  }
}

/** Gives the tokens that the issuer has sent. */
async function refresh(settings: Settings): Promise<Settings> {
  const { "client-id": id = "", "client-secret": secret, "refresh-token": refreshToken } = settings;
  if (!refreshToken) fail("the kubeconfig has no valid id-token, and no refresh-token; log in again");
  const issuer = settings["idp-issuer-url"]!.replace(/\/$/, "");
  const discovery = await askIssuer(settings, `${issuer}/.well-known/openid-configuration`);
  const endpoint = discovery.fields["token_endpoint"];
  if (typeof endpoint !== "string") fail(`the issuer answered ${discovery.status}, and named no token_endpoint`);
  const grant = { grant_type: "refresh_token", refresh_token: refreshToken };
  // An issuer takes the client's name in a header or in the form: `RetrieveToken` in golang.org/x/oauth2/internal/token.go.
  const login = btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret ?? "")}`);
  let reply = await askIssuer(settings, endpoint, grant, `Basic ${login}`);
  if (reply.status !== 200)
    reply = await askIssuer(settings, endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
  const { id_token, refresh_token, error } = reply.fields;
  if (reply.status !== 200)
    fail(
      `the issuer answered ${reply.status}${/^(in|un)[a-z_]{1,30}$/.test(`${error}`) ? ` ${error}` : ""}; log in again`,
    );
  const tokens = Object.entries({ "id-token": id_token, "refresh-token": refresh_token });
  return Object.fromEntries(tokens.filter(([, token]) => token && typeof token === "string")) as Settings;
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
    const tokens = await refresh(login.config);
    login.config = { ...login.config, ...tokens };
    // An issuer may take each refresh token only once, so without this the user's kubectl would be logged out.
    if (file) {
      await saveTokens(file, user, tokens).catch(({ code = "its content has changed" }: NodeJS.ErrnoException) =>
        warn(`could not save the refreshed OIDC tokens in ${file}: ${code}`),
      );
    }
    if (!tokens["id-token"]) fail("the issuer sent no id_token; log in with the scope openid");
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
