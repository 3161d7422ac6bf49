// The large view of one image.

import { element, request } from "../base/base.js";
import { explain } from "./explanation.js";
import { STEERING_KEYS, byId, isPlainKey, latestOnly, markPressed, nameOf, placeBox, placeOf, thumbnailUrl, toast } from "./parts.js";

const SWIPE = 60;
const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`);

function showPath(item) {
  byId("path").replaceChildren(...placeOf(item).split(/(?<=[\\/])/).flatMap((step) => [step, element("wbr")]));
}

export class Viewer {
  #dialog = byId("viewer");
  #stage = byId("stage");
  #image = byId("viewer-image");
  #item = null;
  #view = "image";
  #nextFacts = latestOnly();
  #nextPicture = latestOnly();

  /** `context()` gives the model's layers, and the search that is on show with its examples. */
  constructor(work, results, cropper, context) {
    Object.assign(this, { work, results, cropper, context });
    byId("close").onclick = () => this.#dialog.close();
    byId("previous").onclick = () => this.#step(-1);
    byId("next").onclick = () => this.#step(1);
    byId("copy").onclick = () => this.#copy();
    byId("viewer-more").onclick = () => this.#steer(1);
    byId("viewer-less").onclick = () => this.#steer(-1);
    byId("viewer-crop").onclick = () => this.#crop().catch((error) => toast(error.message));
    for (const button of this.#stage.querySelectorAll("button")) button.onclick = () => this.#showAs(button.dataset.view);
    this.#image.onload = () => this.#fit();
    this.#dialog.onclose = () => results.focus(this.#item);
    addEventListener("keydown", (event) => this.isOpen && this.#key(event));
    this.#stage.onpointerdown = (down) => (this.#stage.onpointerup = (up) => {
      if (Math.abs(up.x - down.x) > SWIPE) this.#step(Math.sign(down.x - up.x));
    });
  }

  get isOpen() { return this.#dialog.open; }

  open(item) {
    this.#item = item;
    const { items } = this.results, rank = items.indexOf(item);
    if (rank > items.length - 10) this.results.more();
    byId("previous").disabled = rank === 0;
    byId("next").disabled = rank === items.length - 1;
    byId("rank").textContent = `${item.layers ? "Match" : "Image"} ${rank + 1}`;
    byId("viewer-name").textContent = this.#image.alt = nameOf(item);
    showPath(item);
    byId("measures").textContent = "\u00a0";
    byId("copy").lastChild.textContent = item.path ? "Copy path" : "Copy key";
    this.#image.src = thumbnailUrl(item);
    this.#showAs(this.isOpen ? this.#view : "image");
    if (!this.isOpen) this.#dialog.showModal();
    const signal = this.#nextFacts();
    this.facts = this.#describe(item, signal).catch((error) => this.#failed(error, signal));
    explain(item, this.context(), signal).catch((error) => this.#failed(error, signal));
  }

  #failed(error, signal) {
    if (!signal.aborted) byId("measures").textContent = error.message;
  }

  async #describe(item, signal) {
    const facts = await (await request(`v1/images/${item.id}`, { signal })).json();
    const group = item.group_size > 1 && `one of ${item.group_size} copies or maps`;
    const measures = [facts.width && `${facts.width} × ${facts.height}`, facts.bytes && size(facts.bytes), group, ...(facts.tags ?? [])];
    showPath(facts);
    byId("measures").textContent = measures.filter(Boolean).join(" · ") || "\u00a0";
  }

  async #showAs(view) {
    const signal = this.#nextPicture(), stage = this.#stage;
    this.#view = stage.dataset.showing = view;
    markPressed(stage.querySelectorAll("button"), (button) => button.dataset.view === view);
    stage.style.backgroundImage = view === "repeat" ? `url("${thumbnailUrl(this.#item, 512)}")` : "";
    stage.ariaBusy = "true";
    try {
      const reply = view === "saliency" || view === "sketch"
        ? await request(`v1/${view}`, { json: { id: this.#item.id }, signal })
        : await request(thumbnailUrl(this.#item, 1024), { signal });
      const url = URL.createObjectURL(await reply.blob());
      URL.revokeObjectURL(this.#image.src);
      this.#image.src = url;
    } catch (error) {
      this.#failed(error, signal);
    }
    if (!signal.aborted) stage.ariaBusy = "false";
  }

  #fit() {
    const { naturalWidth: width, naturalHeight: height } = this.#image, { box } = this.#item;
    byId("picture").style.setProperty("--aspect", width / height);
    // The centre square is what every image is searched by, so only a smaller region is news.
    byId("box").hidden = !box || (box[2] - box[0]) * width > 0.9 * Math.min(width, height);
    if (box) placeBox(byId("box"), box);
  }

  #step(by) {
    const { items } = this.results, item = items[items.indexOf(this.#item) + by];
    if (item) this.open(item);
  }

  #steer(sign) {
    this.#dialog.close();
    if (this.work.signOf(this.#item) !== sign) this.work.steer(this.#item, sign);
  }

  async #crop() {
    this.#dialog.close();
    const file = await (await request(thumbnailUrl(this.#item, 1024))).blob();
    await this.cropper.take(file, { crop: [0.2, 0.2, 0.8, 0.8], kind: "photo" });
    byId("crop").focus();
  }

  async #copy() {
    await this.facts;
    const path = byId("path");
    getSelection().selectAllChildren(path);
    // A page that is reached over plain HTTP, as from a phone, has no navigator.clipboard.
    const copied = await navigator.clipboard?.writeText(path.textContent).then(() => true, () => false);
    const done = copied || document.execCommand("copy");
    if (done) getSelection().empty();
    byId("copy").lastChild.textContent = done ? "Copied" : "Press Ctrl+C";
  }

  #key(event) {
    if (!isPlainKey(event)) return;
    if (event.key === "ArrowLeft") this.#step(-1);
    else if (event.key === "ArrowRight") this.#step(1);
    else if (event.key === "c") this.#copy();
    else if (STEERING_KEYS[event.key]) this.#steer(STEERING_KEYS[event.key]);
  }
}
