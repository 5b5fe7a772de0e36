// Brings one of the server's HTML tables into the page, as new elements that hold only its text and its shape.

import { element } from "../dom.js";

const KEPT = ["table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "p", "ul", "li", "sup", "br"];

// The page's policy lets no string become markup, except through here, into a document that is never shown.
const rules = { createHTML: (html) => html };
const parsing = window.trustedTypes?.createPolicy("report", rules) ?? rules;

function copies(parent) {
  return [...parent.childNodes].flatMap((node) => {
    if (node.nodeType === Node.TEXT_NODE) return [node.data];
    if (!KEPT.includes(node.localName)) return copies(node);
    const shape = node.colSpan ? { colSpan: node.colSpan, rowSpan: node.rowSpan, scope: node.scope } : {};
    return [element(node.localName, shape, ...copies(node))];
  });
}

export function tableFrom(html) {
  return element("div", {}, ...copies(new DOMParser().parseFromString(parsing.createHTML(html), "text/html").body));
}
