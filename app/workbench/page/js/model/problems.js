// Puts a refusal beside the field that can mend it.

import { Problem } from "../api.js";
import { byId, element } from "../dom.js";

const message = element("p", { id: "field-problem", className: "problem whole", role: "alert" });
let blamed;

// The first rule that matches the code and message wins. Messages name request fields in backticks.
const RULES = [
  [/^(separation|not_converged|timeout|busy|not_found|unauthorized)/, null],
  [/cannot be ordered against/, null], // The comparison may be in the formula or in the filter.
  [/^invalid_formula In the formula/, "formula"],
  [/^ambiguous_event/, "event"],
  [/^invalid_outcome/, "type"],
  [/\b(in|of) `where`|`where` is true/i, "where"],
  [/^invalid_weights|^invalid_request (Analytic weights|Firth's penalty)/, "weights"],
  [/`vcov|^invalid_request hc\d/, "vcov"],
  [/^too_few_clusters|`cluster` names/, "cluster"],
  [/choice set|`group`/, "group"],
  [/`event`/, "event"],
  [/^(invalid_formula|unknown_column|not_numeric|non_finite)/, "formula"],
];

export function clearProblem() {
  message.remove();
  blamed?.removeAttribute("aria-invalid");
  blamed?.removeAttribute("aria-describedby");
}

function blame(control, text) {
  clearProblem();
  blamed = control;
  message.textContent = text;
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", message.id);
  (control.closest("fieldset") ?? control.closest("label")).after(message);
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  message.scrollIntoView({ block: "nearest" });
}

/** Returns false if no field is to blame. */
export function showBesideField(problem) {
  const [, id] = RULES.find(([pattern]) => pattern.test(`${problem.code} ${problem.message}`)) ?? [];
  const control = problem.control ?? (id && byId(id));
  if (!control || control.disabled) return false;
  blame(control, problem.message);
  return true;
}

/** Refuses a form with something still to choose, in the form's words rather than the API's. */
export function requireComplete() {
  const refuse = (control, detail) => {
    throw Object.assign(new Problem({ code: "incomplete", detail }), { control });
  };
  const [outcome, group, order] = ["outcome", "group", "order-checked"].map(byId);
  if (!outcome.disabled && !outcome.value) refuse(outcome, "Choose the outcome: the column to explain.");
  if (!outcome.disabled && byId("formula").value.endsWith("~ ")) {
    refuse(byId("regressors").querySelector("li:not([hidden]) input"), "Tick a regressor.");
  }
  if (!group.disabled && !group.value) refuse(group, "Choose the column that says which rows belong to one choice.");
  if (!order.disabled && !order.checked) refuse(order, "Put the outcomes in order, then tick this box.");
}
