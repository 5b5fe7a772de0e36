// What values a column takes. A dataset's description gives only the range of a number, so codes need a count.

import { post } from "../api.js";

export const columnOf = (dataset, name) => dataset.columns.find((column) => column.name === name);

/** Whether a column seems to hold only whole numbers, at most `span` apart. */
export function isWhole(dataset, { name, type, range }, span) {
  if (type !== "number" || !range || range[1] - range[0] > span) return false;
  return [...range, ...dataset.preview[name]].every((value) => value === null || Number.isInteger(value));
}

export async function levelsOf(dataset, name, where, task = {}) {
  const response = await post("tabulate", { data: dataset.id, rows: name, where }, task);
  return (await response.json()).cells.map((cell) => cell.row);
}
