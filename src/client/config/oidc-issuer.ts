// Asks an OIDC issuer for new tokens. Mirrors `tokenEndpoint` in client-go's plugin/pkg/client/auth/oidc/oidc.go, and
// `RetrieveToken` in golang.org/x/oauth2/internal/token.go. No error quotes a reply, which may hold a token.
import { isRecord, type Fields } from "kubewire/runtime";
import { retryAfterSeconds } from "../../core/async/timing.js";
import { ConfigError, isLoopback, parseUrl } from "../../core/input/urls.js";
import { chunkReader, readAll, withSizeLimit } from "../../core/streams/chunks.js";
import { createPool } from "../../net/pool.js";
import { chooseProxy } from "../../net/proxy.js";
import { ApiError, ConnectionError, isTransient } from "../errors.js";
import { readPem } from "./files.js";
import type { OidcLogin } from "./settings.js";

type Settings = OidcLogin["config"];

interface IssuerRequest {
  url: URL;
  /** Makes the request a POST. */
  form?: Record<string, string> | undefined;
  authorization?: string | undefined;
}

interface IssuerReply {
  status: number;
  fields: Fields;
  header(name: string): string | undefined;
}

const timeLimitMs = 30_000;
const maxRedirects = 10;

/** A request is retried after an error that has a `cause`. */
export function failToRefresh(problem: string, cause?: Error): never {
  throw new ConfigError(`cannot refresh the OIDC token: ${problem}`, cause && { cause });
}

/** The fields of a JSON object. Any other text has none. */
export function fieldsOfJson(json: string): Fields {
  try {
    const value: unknown = JSON.parse(json);
    return isRecord(value) ? value : {};
  } catch {
    return {};
  }
}

const issuerUrl = (address: string, base?: URL): URL =>
  parseUrl("the OIDC issuer", address, ["https", "http"], base?.href);

async function send({ url, form, authorization }: IssuerRequest, ca: string | undefined): Promise<IssuerReply> {
  if (url.protocol === "http:" && !isLoopback(url))
    failToRefresh(`it would go to ${url.origin} unencrypted; use https`);
  const pool = createPool({ server: url, proxy: chooseProxy(url, undefined, process.env), identity: { ca } });
  const formType = "application/x-www-form-urlencoded";
  const headers = Object.entries({
    accept: "application/json",
    ...(form && { "content-type": formType }),
    ...(authorization && { authorization }),
  });
  const signal = AbortSignal.timeout(timeLimitMs);
  try {
    const body = form && `${new URLSearchParams(form)}`;
    const reply = await pool.request(url, { method: form ? "POST" : "GET", headers, body, signal });
    const tooLong = (): Error => new Error("its reply is too long");
    const text = new TextDecoder().decode(await readAll(withSizeLimit(chunkReader(reply.body), 2 ** 20, tooLong)));
    const header = (name: string): string | undefined => reply.headers[name]?.toString();
    const isForm = header("content-type")?.startsWith(formType);
    const fields = isForm ? Object.fromEntries(new URLSearchParams(text)) : fieldsOfJson(text);
    return { status: reply.statusCode, fields, header };
  } catch (error) {
    const { message, code } = signal.aborted
      ? { message: "no reply in time", code: "ETIMEDOUT" }
      : (error as NodeJS.ErrnoException);
    failToRefresh(`${url.origin}: ${message}`, new ConnectionError(message, code));
  } finally {
    pool.destroy();
  }
}

/** Follows redirects as Go does: 307 and 308 repeat the form anywhere, but `Authorization` stays with its origin. */
async function sendFollowingRedirects(request: IssuerRequest, ca: string | undefined): Promise<IssuerReply> {
  for (let count = 0; count <= maxRedirects; count++) {
    const reply = await send(request, ca);
    const location = reply.header("location");
    if (!location || ![301, 302, 303, 307, 308].includes(reply.status)) return reply;
    const url = issuerUrl(location, request.url);
    request = {
      url,
      form: reply.status >= 307 ? request.form : undefined,
      authorization: url.origin === request.url.origin ? request.authorization : undefined,
    };
  }
  failToRefresh(`the issuer redirected more than ${maxRedirects} times`);
}

const isSuccess = ({ status, fields }: IssuerReply): boolean => status >= 200 && status < 300 && !fields["error"];

/** Throws a transient error if the issuer is busy or in trouble, since logging in again would not help then. */
function checkAvailable({ status, header }: IssuerReply): void {
  const delay = retryAfterSeconds(header("retry-after") ?? null);
  const cause = new ApiError({ code: status }, "the OIDC issuer", delay);
  if (isTransient(cause)) failToRefresh(`the issuer answered ${status}; try again later`, cause);
}

async function findTokenEndpoint(issuer: string, ca: string | undefined): Promise<URL> {
  const url = issuerUrl(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`);
  const reply = await sendFollowingRedirects({ url }, ca);
  checkAvailable(reply);
  const endpoint = reply.fields["token_endpoint"];
  if (typeof endpoint !== "string") failToRefresh(`the issuer answered ${reply.status}, and named no token_endpoint`);
  return issuerUrl(endpoint);
}

/** An issuer takes the client's name and secret either in a header or in the form, so both are tried. */
async function redeem(url: URL, settings: Settings, ca: string | undefined): Promise<Fields> {
  const { "client-id": id = "", "client-secret": secret, "refresh-token": refreshToken = "" } = settings;
  const grant = { grant_type: "refresh_token", refresh_token: refreshToken };
  const authorization = `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret ?? "")}`)}`;
  const byHeader = await sendFollowingRedirects({ url, form: grant, authorization }, ca);
  if (isSuccess(byHeader)) return byHeader.fields;
  const form = { ...grant, client_id: id, ...(secret && { client_secret: secret }) };
  const byForm = await sendFollowingRedirects({ url, form }, ca);
  if (isSuccess(byForm)) return byForm.fields;

  // An issuer that calls the refresh token invalid has understood the request. Any other refusal may be about its form.
  const { status, fields } = [byForm, byHeader].find((reply) => reply.fields["error"] === "invalid_grant") ?? byForm;
  const { error } = fields;
  if (error !== "invalid_grant") [byForm, byHeader].forEach(checkAvailable);
  const isStandardCode = typeof error === "string" && /^(invalid|unauthorized|unsupported)_[a-z_]{1,20}$/.test(error);
  failToRefresh(`the issuer answered ${status}${isStandardCode ? ` ${error}` : ""}; log in again`);
}

/** Gives the tokens that the issuer has sent, under their names in a kubeconfig. */
export async function refreshTokens(settings: Settings): Promise<Settings> {
  if (!settings["refresh-token"])
    failToRefresh("the kubeconfig has no valid id-token, and no refresh-token; log in again");
  const { "idp-certificate-authority-data": data = "", "idp-certificate-authority": file } = settings;
  const ca = await readPem("the issuer's authority", Buffer.from(data, "base64").toString(), data ? undefined : file);
  const endpoint = await findTokenEndpoint(settings["idp-issuer-url"]!, ca);
  const { id_token, refresh_token } = await redeem(endpoint, settings, ca);
  const tokens = Object.entries({ "id-token": id_token, "refresh-token": refresh_token });
  return Object.fromEntries(tokens.filter(([, token]) => token && typeof token === "string")) as Settings;
}
