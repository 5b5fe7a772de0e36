// The outcome's levels: which is the event or the base, their order, and names for numeric codes.

import { button, byId, element, showField } from "../dom.js";

const MOST_LEVELS = 50;

// Each has its `value` in the data and an `input` for its label. The order here is the order of the outcomes.
let levels = [];
let isNumeric = false;
let isMoved = false;

const labelOf = ({ input }) => (byId("labels-field").hidden ? "" : input.value.trim());
const nameOf = (level) => labelOf(level) || level.value;
const chosen = (select) => levels.find((level) => String(level.value) === select.value);

export function setLevels(values, labels = {}) {
  isNumeric = values.every((value) => typeof value === "number");
  isMoved = byId("order-checked").checked = false;
  levels = (values.length > MOST_LEVELS ? [] : values).map((value) => ({
    value,
    input: element("input", { value: (isNumeric && labels[value]) || "", ariaLabel: `Name of outcome ${value}` }),
  }));
  byId("labels").replaceChildren(...levels.map(({ value, input }) => element("label", {}, String(value), input)));
  for (const id of ["event", "base"]) byId(id).replaceChildren(...levels.map(({ value }) => new Option(value, value)));
  byId("base").prepend(new Option("First level", "", true, true));
  const yes = values.findIndex((value) => /^(1|true|yes)$/i.test(value));
  byId("event").selectedIndex = yes < 0 ? 1 : yes;
  showOrder();
}

function showOrder() {
  const item = (level, position) => {
    const mover = (text, word, step) =>
      button(text, () => move(position, step), { ariaLabel: `Move ${level.value} ${word}` });
    return element("li", {}, element("span", {}, String(level.value)), mover("↑", "up", -1), mover("↓", "down", 1));
  };
  byId("order").replaceChildren(...levels.map(item));
}

function move(position, step) {
  if (!levels[position + step]) return;
  levels.splice(position + step, 0, ...levels.splice(position, 1));
  isMoved = true;
  showOrder();
  byId("order").children[position + step].querySelectorAll("button")[step < 0 ? 0 : 1].focus();
  byId("order").dispatchEvent(new Event("input", { bubbles: true }));
}

/** Shows the fields that this kind of outcome has. */
export function showOutcomeFields(kind) {
  const several = levels.length > 1 && ["unordered", "ordered"].includes(kind);
  // A filter may leave two of many levels, so a binary model offers them all.
  const isBinary = ["binary", "choice"].includes(kind) || (kind === "quantity" && !isNumeric && levels.length === 2);
  showField(byId("event"), levels.length > 1 && isBinary);
  showField(byId("base"), several && kind === "unordered");
  byId("order-field").hidden = !(several && kind === "ordered");
  // Words start out in the alphabet's order, which must not pass for a ranking unless someone says so.
  showField(byId("order-checked"), several && kind === "ordered" && !isNumeric);
  byId("labels-field").hidden = !(several && isNumeric);
  for (const option of [...byId("base").options].slice(1)) option.text = nameOf(chosen(option));
}

export const chosenEvent = () => (byId("event").disabled ? undefined : chosen(byId("event")).value);

/** The outcome's entry in `categories`. */
export function outcomeCategory() {
  const category = {};
  const named = levels.filter(labelOf);
  if (named.length) category.labels = Object.fromEntries(named.map((level) => [level.value, labelOf(level)]));
  if (!byId("base").disabled && byId("base").value) category.reference = nameOf(chosen(byId("base")));
  if (!byId("order-field").hidden && (isMoved || !isNumeric)) category.order = levels.map(nameOf);
  return category;
}
