// Tables and plots. The server makes them, so what is on the page is what a saved file holds.

import { Activity } from "../activity.js";
import { compute, post } from "../api.js";
import { button, element } from "../dom.js";
import { tableFrom } from "./table.js";

const panels = [];

export const clearPanels = () => panels.forEach((panel) => panel.clear());

class Panel {
  #status = element("div");
  #content = element("div");
  #activity = new Activity(this.#status);
  #name;

  /** `name` is what saved files are called. */
  constructor(place, name) {
    this.#name = name;
    place.append(this.#content, this.#status);
    panels.push(this);
  }

  clear() {
    this.#activity.clear();
    this.#content.replaceChildren();
  }

  /** Empties the panel while `work` finds out what to show. */
  prepare(work, onResult) {
    this.clear();
    this.#activity.run("preparing", work, onResult);
  }

  show(endpoint, request, description) {
    const make = async (task) => {
      const { content } = await compute(`${endpoint}?format=${this.format}`, request, task);
      return this.render(content, description);
    };
    const frame = { className: `scroll ${this.className}`, tabIndex: 0, role: "region", ariaLabel: description };
    const savers = Object.entries(this.savedAs).map((format) => this.#saver(endpoint, request, format));
    const saving = element("p", { className: "saving hint" }, "Save as", ...savers);
    this.prepare(make, (made) => this.#content.append(element("div", frame, made), saving));
  }

  #saver(endpoint, request, [label, extension]) {
    const fetchFile = async (task) => (await post(`${endpoint}?format=${label.toLowerCase()}`, request, task)).blob();
    const save = () => this.#activity.run("saving", fetchFile, (file) => download(file, `${this.#name}.${extension}`));
    return button(label, save, { className: "link", ariaLabel: `Save ${this.#name} as ${label}` });
  }
}

export class PlotPanel extends Panel {
  format = "svg";
  className = "plot";
  savedAs = { SVG: "svg", PNG: "png" };

  /** As an image, an SVG can run nothing and load nothing. */
  async render(svg, description) {
    const file = new Blob([svg], { type: "image/svg+xml" });
    const image = element("img", { src: URL.createObjectURL(file), alt: description });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    return image;
  }
}

export class TablePanel extends Panel {
  format = "html";
  className = "report";
  savedAs = { LaTeX: "tex", HTML: "html", Markdown: "md", CSV: "csv", Text: "txt" };
  render = tableFrom;
}

function download(file, name) {
  const link = element("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
