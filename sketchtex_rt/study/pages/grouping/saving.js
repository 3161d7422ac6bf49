// Sends an observer's steps in order, and keeps trying while the server is away.

import { request } from "../base/base.js";
import { byId, complain } from "../common/person.js";

export class Saver {
  waiting = [];

  /** `show(record, refused)` gets the stored record whenever the page should take it over. */
  constructor(name, revision, show) {
    Object.assign(this, { name, revision, show });
    addEventListener("beforeunload", (event) => this.waiting.length && event.preventDefault());
  }

  /** Only arranging is shown before it is saved; any other step holds up the page. */
  get busy() {
    return this.waiting.some((step) => step.action !== "arrange");
  }

  send(step) {
    if (this.waiting.push(step) === 1) this.#drain();
  }

  async #drain() {
    let retrying = false;
    while (this.waiting.length) {
      byId("saved").textContent = retrying ? "Not saved" : "Saving";
      const [step] = this.waiting;
      try {
        const [record, refusal] = await this.#post(step);
        this.revision = record.revision;
        // A step whose reply was lost is refused the second time, though it is stored.
        const stored = retrying && JSON.stringify(record.groups) === JSON.stringify(step.groups);
        const refused = Boolean(refusal) && !stored;
        this.waiting.splice(0, refused ? Infinity : 1);
        if (refused || retrying) complain(refused ? refusal : "");
        if (refused || step.action !== "arrange") this.show(record, refused);
        retrying = false;
      } catch (error) {
        retrying = true;
        complain(`${error.message} Keep this page open; it will try again.`);
        await new Promise((resolve) => setTimeout(resolve, 2000));
      }
    }
    byId("saved").textContent = "Saved";
  }

  async #post(step) {
    const { name, revision } = this;
    try {
      return [await (await request("step", { json: { name, revision, ...step } })).json()];
    } catch (error) {
      if (![400, 409, 422].includes(error.status)) throw error;
      return [await (await request("open", { json: { name } })).json(), error.message];
    }
  }
}
