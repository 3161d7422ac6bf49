// The grid of hits, with endless scroll.

import { element } from "../base/base.js";
import { ARROWS, STEERING_KEYS, byId, clamp, icon, isPlainKey, latestOnly, markPressed, nameOf, placeOf, thumbnailUrl } from "./parts.js";

const PAGE = 60;
const AHEAD = 900; // pixels below the window at which the next page is fetched
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export class Results {
  items = [];
  #list = byId("results");
  #tiles = new Map();
  #nextSignal = latestOnly();
  #source = null;

  /** `open(item)` shows the large view, and `fail(error)` reports a page that did not come. */
  constructor(work, { open, fail }) {
    Object.assign(this, { work, open, fail });
    this.#list.addEventListener("keydown", (event) => this.#key(event));
    this.#list.addEventListener("focusin", (event) => this.#rove(event.target.closest(".tile")));
    new IntersectionObserver(() => this.#fill(), { rootMargin: `${AHEAD}px` }).observe(byId("end"));
  }

  /**
   * Replaces the grid with what `fetchPage(offset, count, signal)` gives. Resolves to false if a
   * later call came meanwhile, and then changes nothing.
   */
  async show(fetchPage) {
    const signal = this.#nextSignal();
    this.#source = null;
    this.#list.ariaBusy = "true";
    try {
      const items = await fetchPage(0, PAGE, signal);
      if (signal.aborted) return false;
      this.#replace(this.#wanted(items));
      this.#source = items.length < PAGE ? null : { fetchPage, signal, offset: PAGE };
      this.#fill();
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      this.#replace([]); // The last query's hits must not pass for this one's.
      throw error;
    } finally {
      if (!signal.aborted) this.#list.ariaBusy = "false";
    }
  }

  async more() {
    const source = this.#source;
    if (!source) return;
    this.#source = null;
    try {
      const items = await source.fetchPage(source.offset, PAGE, source.signal);
      if (source.signal.aborted) return;
      const unseen = this.#wanted(items).filter((item) => !this.#tiles.has(item.id));
      this.items.push(...unseen);
      this.#list.append(...unseen.map((item) => this.#tile(item)));
      this.#source = items.length < PAGE ? null : { ...source, offset: source.offset + PAGE };
      this.#fill();
    } catch (error) {
      if (source.signal.aborted) return;
      this.#source = source;
      this.fail(error);
    }
  }

  focus(item = this.items[0]) {
    this.#tiles.get(item?.id)?.firstChild.focus();
  }

  /** An image that the user wants less of should not come back itself. */
  #wanted(items) {
    return items.filter((item) => this.work.signOf(item) >= 0);
  }

  #fill() {
    if (byId("end").getBoundingClientRect().top <= innerHeight + AHEAD) this.more();
  }

  /** Images that stay keep their tiles, and glide to their new ranks. */
  #replace(items) {
    const focused = this.#list.contains(document.activeElement) && document.activeElement;
    const before = new Map(), former = this.#tiles;
    this.#tiles = new Map();
    const tiles = items.map((item) => {
      const known = former.get(item.id), tile = known && placeOf(known.item) === placeOf(item) ? known : undefined;
      if (tile) before.set(tile, tile.getBoundingClientRect());
      return this.#tile(item, tile);
    });
    this.items = items;
    this.#list.replaceChildren(...tiles);
    this.#rove(tiles[0]);
    const top = this.#list.parentElement.offsetTop;
    if (scrollY > top) scrollTo(0, top);
    if (focused) (focused.isConnected ? focused : tiles[0]?.firstChild)?.focus({ preventScroll: true });
    for (const [tile, was] of stillness.matches ? [] : before) {
      for (const running of tile.getAnimations()) running.cancel();
      const now = tile.getBoundingClientRect(), [x, y] = [was.x - now.x, was.y - now.y];
      const near = Math.hypot(x, y) < 2.5 * now.width;
      const from = near ? { translate: `${x}px ${y}px` } : { opacity: 0 };
      tile.animate([{ ...from, offset: 0 }], { duration: 240, easing: "cubic-bezier(.2, .7, .2, 1)" });
    }
  }

  #tile(item, tile = this.#newTile(item)) {
    tile.item = item;
    tile.querySelector(".score").textContent = item.score?.toFixed(2) ?? "";
    markPressed([tile.querySelector(".more")], () => this.work.signOf(item) > 0);
    this.#tiles.set(item.id, tile);
    return tile;
  }

  #newTile(item) {
    const steering = (sign, kind, title) => {
      const onclick = () => this.work.steer(tile.item, sign);
      const attributes = { class: kind, title, "aria-label": title, tabindex: -1, onclick };
      return element("button", attributes, icon(sign > 0 ? "plus" : "minus"));
    };
    const picture = element("img", {
      loading: "lazy",
      sizes: "auto, 200px",
      srcset: `${thumbnailUrl(item, 256)} 300w, ${thumbnailUrl(item, 512)} 600w`,
      alt: "",
      draggable: "false",
      onload: () => tile.classList.add("loaded"),
      onerror: () => tile.classList.add("lost"),
    });
    const name = nameOf(item);
    const tile = element("li", { class: "tile" },
      element("button", { class: "open", "aria-label": name, tabindex: -1, onclick: () => this.open(tile.item) }, picture),
      element("div", { class: "steer" }, steering(-1, "less", "Less like this"), steering(1, "more", "More like this")),
      element("p", {}, element("span", { class: "name", title: placeOf(item) }, name), element("span", { class: "score" })),
    );
    return tile;
  }

  /** Tab stops at one tile only; the arrow keys reach the rest. */
  #rove(tile) {
    for (const button of this.#list.querySelectorAll("[tabindex='0']")) button.tabIndex = -1;
    for (const button of tile?.querySelectorAll("button") ?? []) button.tabIndex = 0;
  }

  #key(event) {
    const { item } = event.target.closest(".tile"), step = ARROWS[event.key];
    if (!isPlainKey(event)) return;
    if (STEERING_KEYS[event.key]) this.work.steer(item, STEERING_KEYS[event.key]);
    if (!step) return;
    event.preventDefault();
    const columns = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    this.focus(this.items[clamp(this.items.indexOf(item) + step[0] + step[1] * columns, 0, this.items.length - 1)]);
  }
}
