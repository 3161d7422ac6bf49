// Small pieces that several parts of the page use.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, least = 0, most = 1) => Math.min(Math.max(value, least), most);
export const placeOf = (item) => item.path ?? item.key;
export const nameOf = (item) => item.key ?? item.path.split(/[\\/]/).at(-1);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const STEERING_KEYS = { "+": 1, "=": 1, "-": -1, _: -1 };
export const isPlainKey = (event) => !(event.ctrlKey || event.metaKey || event.altKey);

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `static/icons.svg#${name}`);
  svg.append(use);
  return svg;
}

export function thumbnailUrl(item, side = 256) {
  // A rebuilt index gives ids to other images, and the browser must not take one for another.
  const mark = [...placeOf(item)].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) >>> 0, 0);
  return `v1/images/${item.id}/thumbnail?side=${side}&v=${mark.toString(36)}`;
}

/** `edges` are left, top, right and bottom, as shares of the parent. */
export function placeBox(box, [left, top, right, bottom]) {
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
}

export function markPressed(buttons, isPressed) {
  for (const button of buttons) button.setAttribute("aria-pressed", isPressed(button));
}

let toastTimer;
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}

/** Each call gives a new signal and aborts the one before, so that only the latest request counts. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
