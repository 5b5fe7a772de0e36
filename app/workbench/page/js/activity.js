// One piece of work at a time in one place on the page: its progress, a way to cancel it, and why it failed.

import { Problem } from "./api.js";
import { button, element } from "./dom.js";

const PASSING = ["busy", "gateway", "no_answer", "unauthorized"];

function inWords({ stage, done, total }) {
  const name = stage[0].toUpperCase() + stage.slice(1);
  if (total) return `${name}: ${Math.floor((100 * done) / total)}%`;
  return done ? `${name}: step ${done}` : `${name}…`;
}

export class Activity {
  #place;
  #controller;

  constructor(place) {
    this.#place = place;
  }

  /**
   * Runs `work({signal, onProgress})` in place of any earlier work, and gives its result to `onResult` unless it
   * was cancelled or replaced meanwhile. `onProblem` returns true if it has shown the problem elsewhere.
   */
  async run(stage, work, onResult, onProblem = () => false) {
    this.clear();
    const { signal } = (this.#controller = new AbortController());
    const again = () => button("Try again", () => this.run(stage, work, onResult, onProblem), { className: "link" });
    const onProgress = this.#showProgress(() => {
      this.clear();
      const retry = again();
      this.#place.append(element("p", { className: "hint", role: "status" }, "Cancelled. ", retry));
      retry.focus();
    });
    onProgress({ stage });
    try {
      const result = await work({ signal, onProgress });
      if (signal.aborted) return;
      this.clear();
      onResult(result);
    } catch (error) {
      if (!(error instanceof Problem) && error.name !== "AbortError") reportError(error);
      if (signal.aborted) return;
      this.clear();
      if (!onProblem(error)) this.fail(error.message, ...(PASSING.includes(error.code) ? [again()] : []));
    }
  }

  clear() {
    this.#controller?.abort();
    this.#place.replaceChildren();
  }

  fail(message, ...remedies) {
    this.#place.replaceChildren(element("p", { className: "problem", role: "alert" }, message, " ", ...remedies));
  }

  #showProgress(onCancel) {
    const text = element("span");
    const bar = element("progress", { ariaLabel: "Progress" });
    this.#place.append(element("div", { className: "progress" }, text, bar, button("Cancel", onCancel)));
    return (progress) => {
      text.textContent = inWords(progress);
      if (progress.total) bar.value = progress.done / progress.total;
      else bar.removeAttribute("value");
    };
  }
}
