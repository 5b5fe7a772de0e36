// Puts a refusal beside the field that can mend it.

import { byId, element } from "../dom.js";

const message = element("p", { id: "field-problem", className: "problem whole", role: "alert" });
let blamed;

// The first rule that matches the code and message wins. Messages name request fields in backticks.
const RULES = [
  [/^(separation|not_converged|timeout|busy|not_found|unauthorized)/, null],
  [/^invalid_formula In the formula/, "formula"],
  [/^ambiguous_event/, "event"],
  [/^invalid_outcome/, "type"],
  [/`where`/, "where"],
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
  control.closest("label, fieldset").after(message);
  control.closest("details")?.setAttribute("open", "");
  control.focus();
  message.scrollIntoView({ block: "nearest" });
  return true;
}

/** Returns false if no field is to blame. */
export function showBesideField(problem) {
  const [, id] = RULES.find(([pattern]) => pattern.test(`${problem.code} ${problem.message}`)) ?? [];
  return Boolean(id) && !byId(id).disabled && blame(byId(id), problem.message);
}

/** Says what is still to be chosen, in the form's words rather than the formula parser's. */
export function showIfIncomplete() {
  const formula = byId("formula").value.trim();
  const isTicked = !byId("outcome").disabled;
  if (!formula && isTicked) return blame(byId("outcome"), "Choose the outcome: the column to explain.");
  if (formula.endsWith("~") && isTicked) {
    return blame(byId("regressors").querySelector("li:not([hidden]) input") ?? byId("formula"), "Tick a regressor.");
  }
  if (!byId("group").disabled && !byId("group").value) {
    return blame(byId("group"), "Choose the column that says which rows belong to the same choice.");
  }
  return false;
}
