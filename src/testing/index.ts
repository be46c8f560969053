export { startApiServer, type ApiServer, type ApiServerOptions, type RestartOptions } from "./api-server.js";
export type { Binaries } from "./binaries.js";
export type { CrdSource } from "./crds.js";
export type { User } from "./layout.js";
export { startOperator, type OperatorOptions, type RunningOperator } from "./operator.js";
export { admit, convert, type AdmitRequest, type AdmitResult } from "./reviews.js";
