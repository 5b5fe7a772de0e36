// Brings one of the server's HTML tables into the page, as new elements that hold only its text and its shape.

import { element } from "../dom.js";

const KEPT = ["div", "p", "table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "sup"];

// The page's policy lets no string become markup except through here, in a template, where nothing loads or runs.
const rules = { createHTML: (html) => html };
const parsing = window.trustedTypes?.createPolicy("report", rules) ?? rules;

function copyOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (!KEPT.includes(node.localName)) return "";
  const { className, scope, align } = node;
  return element(node.localName, { className, scope, align }, ...[...node.childNodes].map(copyOf));
}

export const tableFrom = (html) =>
  copyOf(element("template", { innerHTML: parsing.createHTML(html) }).content.firstElementChild);
