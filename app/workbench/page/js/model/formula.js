// Writing column names into a formula, and reading the outcome back out of one.

const RESERVED = ["and", "or", "not", "in", "true", "True", "TRUE", "false", "False", "FALSE"];
const BACKTICKED = /`((?:\\.|[^`\\])*)`/gs;

export function quoted(name) {
  const plain = /^[\p{L}_][\p{L}0-9_.]*$/u.test(name) && !RESERVED.includes(name);
  return plain ? name : `\`${name.replace(/[`\\]/g, "\\$&")}\``;
}

/** The ways a number can enter a model, by the name that the form gives each. */
export const SHAPES = {
  linear: (name) => name,
  "with square": (name) => `${name} + I(${name}^2)`,
  log: (name) => `log(${name})`,
  category: (name) => `factor(${name})`,
};

/** The same text with the inside of backticked names blanked, so that only real operators remain. */
export const masked = (text) => text.replace(BACKTICKED, (name) => "_".repeat(name.length));

export const leftSide = (formula) => formula.slice(0, masked(formula).search(/~|$/)).trim();

/** What is inside `text`, if that is one plain call of the function `name`. */
export const argumentOf = (name, text) =>
  new RegExp(`^${name}\\([^()]*\\)$`).test(masked(text)) ? text.slice(name.length + 1, -1) : null;

/** The column that this part of a formula names, if it is no more than a name. */
export function loneName(text) {
  const name = (argumentOf("factor", text) ?? argumentOf("C", text) ?? text).trim();
  if (!/^[\p{L}\p{N}_.]+$/u.test(masked(name))) return null;
  return name.replace(BACKTICKED, (_, inside) => inside.replace(/\\([`"'\\])/g, "$1"));
}
