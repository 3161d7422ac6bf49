// The canvas. Points are in units of a thousandth of its short side, from its centre.

import { ARROWS, byId, clamp, isPlainKey } from "./parts.js";
import { between, distance, erase, pathOf } from "./strokes.js";

const PEN_PIXELS = 3;
const ERASER = 50;
const SPACING = 10;
const KEY_STEP = 50;
const DIAGONALS = { 7: [-1, -1], 9: [1, -1], 1: [-1, 1], 3: [1, 1] };
const ERASER_END = 32; // of a stylus, in PointerEvent.buttons

export class Pad {
  colour = null;
  #canvas = byId("canvas");
  #scale = 1;
  #gesture = null; // the strokes as they stand while the pen is down
  #cursor = null;
  #byKeys = false;
  #frame = 0;

  constructor(work) {
    this.work = work;
    const on = (type, listener) => this.#canvas.addEventListener(type, listener);
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#drag(event));
    on("pointerup", (event) => event.pointerId === this.#gesture?.pointer && this.#lift());
    on("pointercancel", (event) => event.pointerId === this.#gesture?.pointer && this.reset());
    on("pointerleave", () => this.#point(null));
    on("keydown", (event) => this.#key(event));
    on("focus", () => this.#canvas.matches(":focus-visible") && this.#point([0, 0], true));
    on("blur", () => this.#byKeys && (this.#lift(), this.#point(null)));
    new ResizeObserver(() => this.draw()).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  /** Drops a stroke that is under way. */
  reset() {
    this.#gesture = null;
    this.draw();
  }

  draw() {
    this.#frame ||= requestAnimationFrame(() => this.#paint());
  }

  #press(event) {
    const erasing = this.work.now.tool === "eraser" || Boolean(event.buttons & ERASER_END);
    // A second finger is a resting hand, and so is the first if a stylus follows it.
    const taken = this.#gesture?.pointer !== undefined && event.pointerType !== "pen";
    if (taken || (event.button !== 0 && !(event.buttons & ERASER_END))) return;
    if (event.isTrusted) this.#canvas.setPointerCapture(event.pointerId);
    this.#lower(this.#place(event), erasing, event.pointerId);
  }

  #drag(event) {
    if (event.pointerId === this.#gesture?.pointer) {
      const steps = event.getCoalescedEvents?.() ?? [];
      for (const step of steps.length ? steps : [event]) this.#move(this.#place(step));
    }
    if (!this.#gesture || event.pointerId === this.#gesture.pointer) this.#point(this.#place(event));
  }

  #key(event) {
    const direction = ARROWS[event.key] ?? DIAGONALS[event.key];
    if (!isPlainKey(event) || !(direction || event.key === " " || event.key === "Enter")) return;
    event.preventDefault();
    const step = event.shiftKey ? KEY_STEP / 5 : KEY_STEP;
    const to = this.#within((this.#cursor ?? [0, 0]).map((at, axis) => at + step * (direction?.[axis] ?? 0)));
    this.#point(to, true);
    if (direction && this.#gesture) this.#move(to);
    if (direction || event.repeat) return;
    if (this.#gesture) this.#lift();
    else this.#lower(to, this.work.now.tool === "eraser");
  }

  #lower(at, erasing, pointer) {
    const { strokes } = this.work.now;
    this.#gesture = { pointer, erasing, last: at, strokes: erasing ? erase(strokes, at, ERASER) : [...strokes, [at]] };
    this.draw();
  }

  #move(to) {
    const gesture = this.#gesture;
    if (distance(gesture.last, to) < SPACING / 3) return;
    for (const point of between(gesture.last, to, SPACING)) {
      if (gesture.erasing) gesture.strokes = erase(gesture.strokes, point, ERASER);
      else gesture.strokes.at(-1).push(point.map(Math.round));
    }
    gesture.last = to;
  }

  #lift() {
    const strokes = this.#gesture?.strokes ?? this.work.now.strokes;
    this.reset();
    if (strokes !== this.work.now.strokes) this.work.change({ strokes });
  }

  #point(at, byKeys = false) {
    [this.#cursor, this.#byKeys] = [at, byKeys];
    this.draw();
  }

  #place({ clientX, clientY }) {
    const { x, y, width, height } = this.#canvas.getBoundingClientRect();
    return this.#within([clientX - x - width / 2, clientY - y - height / 2].map((offset) => offset / this.#scale));
  }

  #within([x, y]) {
    const [across, down] = [this.#canvas.clientWidth, this.#canvas.clientHeight].map((span) => span / 2 / this.#scale);
    return [clamp(x, -across, across), clamp(y, -down, down)].map(Math.trunc);
  }

  #paint() {
    this.#frame = 0;
    const canvas = this.#canvas, pen = canvas.getContext("2d");
    const { clientWidth: width, clientHeight: height } = canvas;
    const { tool, strokes: finished } = this.work.now;
    const strokes = this.#gesture?.strokes ?? finished;
    byId("hint").hidden = strokes.length > 0 || this.#byKeys || tool === "photo";
    if (!width) return;
    // After a phone is turned, all that is searched for must still be in view.
    const fits = (scale, [x, y]) => Math.min(scale, width / 2 / Math.abs(x), height / 2 / Math.abs(y));
    this.#scale = finished.flat().reduce(fits, Math.min(width, height) / 1000);
    [canvas.width, canvas.height] = [width, height].map((span) => Math.round(span * devicePixelRatio));
    const zoom = this.#scale * devicePixelRatio, ink = getComputedStyle(canvas).color;
    pen.setTransform(zoom, 0, 0, zoom, canvas.width / 2, canvas.height / 2);
    pen.lineCap = pen.lineJoin = "round";
    const trace = (path, colour, pixels) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: pixels / this.#scale });
      pen.stroke(path);
    };
    const drawing = new Path2D();
    for (const stroke of strokes) drawing.addPath(pathOf(stroke));
    // A grey edge keeps white ink visible on white paper, and black on black.
    if (this.colour) trace(drawing, "#88888899", PEN_PIXELS + 1.5);
    trace(drawing, this.colour ?? ink, PEN_PIXELS);
    const erasing = this.#gesture?.erasing ?? tool === "eraser";
    if (this.#cursor && (erasing || this.#byKeys)) {
      const ring = new Path2D();
      ring.arc(...this.#cursor, erasing ? ERASER : this.#gesture ? 9 : 18, 0, 2 * Math.PI);
      trace(ring, ink, 1.2);
    }
  }
}
