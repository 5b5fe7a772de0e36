// Building the page. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

/** Offers these names, after an empty choice called `none` if one is given. */
export function offer(select, names, none) {
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...names.map((name) => new Option(name, name)));
}

/** A hidden field is also disabled, or its constraints could block the form unseen. */
export function showField(control, shown) {
  control.closest("label").hidden = control.disabled = !shown;
}

export function showNotes(list, notes) {
  list.replaceChildren(...notes.map((note) => element("li", {}, note.message)));
}

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
