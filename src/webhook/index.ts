export {
  createMutatingWebhook,
  createValidatingWebhook,
  type Admission,
  type AdmissionHandler,
  type Admitted,
  type AdmittedKinds,
  type Unvalidated,
} from "./admission.js";
export {
  ConversionError,
  createConversionWebhook,
  type Conversions,
  type Converter,
  type Converters,
} from "./conversion.js";
export { toNodeListener } from "./node.js";
export type { Webhook, WebhookOptions } from "./review.js";
export { routeWebhooks } from "./review.js";
export { allow, deny, type Allowed, type Denied, type Remarks } from "./verdicts.js";
