// Tables and plots. The server makes them, so what is on the page is what a saved file holds.

import { Activity } from "../activity.js";
import { post } from "../api.js";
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
    const fetchAs = async (format, task) => (await post(`${endpoint}?format=${format}`, request, task)).blob();
    const save = (format, extension) =>
      this.#activity.run("saving", (task) => fetchAs(format, task), (file) => download(file, `${this.#name}.${extension}`));
    const savers = this.savedAs.map(([label, format, extension = format]) =>
      button(label, () => save(format, extension), { className: "link", ariaLabel: `Save ${this.#name} as ${label}` }),
    );
    const frame = { className: `scroll ${this.className}`, tabIndex: 0, role: "region", ariaLabel: description };
    this.prepare(
      async (task) => this.render(await fetchAs(this.format, task), description),
      (made) =>
        this.#content.append(element("div", frame, made), element("p", { className: "saving hint" }, "Save as", ...savers)),
    );
  }
}

export class PlotPanel extends Panel {
  format = "svg";
  className = "plot";
  savedAs = [["SVG", "svg"], ["PNG", "png"]];

  /** As an image, an SVG can run nothing and load nothing. */
  async render(file, description) {
    const image = element("img", { src: URL.createObjectURL(file), alt: description });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    return image;
  }
}

export class TablePanel extends Panel {
  format = "html";
  className = "report";
  savedAs = [["LaTeX", "latex", "tex"], ["HTML", "html"], ["Markdown", "markdown", "md"], ["CSV", "csv"], ["Text", "text", "txt"]];

  async render(file) {
    return tableFrom(await file.text());
  }
}

function download(file, name) {
  const link = element("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
