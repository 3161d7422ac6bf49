// An image as the query: taking it in, and cropping it.

import { request } from "../base/base.js";
import { ARROWS, byId, clamp, isPlainKey, latestOnly, placeBox, toast } from "./parts.js";

const WHOLE = [0, 0, 1, 1];
const LEAST = 0.03;
const SENT_SIDE = 1024;
// Up to this size an uncropped file goes as it is, so that one from the library finds itself.
const SENT_BYTES = 4_000_000;
const isWhole = (crop) => crop.every((edge, i) => edge === WHOLE[i]);
const encoded = new WeakMap();

function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(blob);
  });
}

async function load(blob) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await image.decode();
  return image;
}

/** The server converts what this browser cannot show, such as TIFF and PSD. */
async function converted(file, signal) {
  const body = new FormData();
  body.append("image", file);
  return (await request("v1/preview", { method: "POST", body, signal })).blob();
}

async function encode({ file, image, crop }) {
  if (isWhole(crop) && file.size <= SENT_BYTES) return dataUrl(file);
  const { naturalWidth: across, naturalHeight: down } = image;
  const [width, height] = [(crop[2] - crop[0]) * across, (crop[3] - crop[1]) * down];
  const scale = Math.min(file.type === "image/svg+xml" ? Infinity : 1, SENT_SIDE / Math.max(width, height));
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [width, height].map((span) => Math.ceil(span * scale));
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  pen.scale(canvas.width / width, canvas.height / height);
  pen.drawImage(image, -crop[0] * across, -crop[1] * down, across, down);
  return canvas.toDataURL(file.type === "image/jpeg" ? file.type : "image/png", 0.95);
}

/** The photo as one part of a query. */
export async function photoPart(photo) {
  if (!encoded.has(photo)) encoded.set(photo, encode(photo));
  return { image: (await encoded.get(photo)).split(",")[1], kind: photo.kind };
}

export class Cropper {
  #frame = byId("photo-frame");
  #box = byId("crop");
  #nextSignal = latestOnly();

  constructor(work) {
    this.work = work;
    this.#frame.addEventListener("pointerdown", (event) => this.#drag(event));
    this.#box.addEventListener("keydown", (event) => this.#key(event));
    byId("kind").onchange = (event) => this.#change({ kind: event.target.value });
    byId("replace").onclick = () => this.pick();
    byId("file").onchange = ({ target }) => {
      this.take(target.files[0]);
      target.value = "";
    };
    this.#acceptFiles();
  }

  pick() {
    byId("file").click();
  }

  async take(file, changes = {}) {
    if (!file) return;
    const signal = this.#nextSignal();
    try {
      const image = await load(file).catch(async () => load(await converted(file, signal)));
      if (!signal.aborted) this.work.change({ tool: "photo", photo: { file, image, crop: WHOLE, kind: "auto", ...changes } });
    } catch (error) {
      if (!signal.aborted) toast(error.message);
    }
  }

  draw() {
    const { photo, tool } = this.work.now;
    byId("photo").hidden = tool !== "photo";
    byId("canvas").hidden = tool === "photo";
    if (!photo) return;
    byId("photo-image").src = photo.image.src;
    byId("kind").value = photo.kind;
    this.#frame.style.setProperty("--aspect", photo.image.naturalWidth / photo.image.naturalHeight);
    this.#show(photo.crop);
  }

  #show(crop) {
    placeBox(this.#box, crop);
    this.#box.classList.toggle("whole", isWhole(crop));
  }

  #change(changes) {
    this.work.change({ photo: { ...this.work.now.photo, ...changes } });
  }

  /** A corner resizes the crop, its inside moves it, and anywhere else starts a new one. */
  #drag(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    const { x, y, width, height } = this.#frame.getBoundingClientRect();
    const place = ({ clientX, clientY }) => [clamp((clientX - x) / width), clamp((clientY - y) / height)];
    const before = this.work.now.photo.crop, start = place(event);
    const corner = event.target.dataset.corner?.split(" ").map(Number);
    const moving = event.target === this.#box && !isWhole(before);
    const anchor = corner?.map((edge) => before[(edge + 2) % 4]) ?? start;
    let crop = before;
    this.#frame.setPointerCapture(event.pointerId);
    this.#frame.onpointermove = (move) => {
      const at = place(move);
      const spanned = [Math.min, Math.max].flatMap((pick) => at.map((value, axis) => pick(value, anchor[axis])));
      crop = moving ? moved(before, at.map((value, axis) => value - start[axis])) : spanned;
      this.#show(crop);
    };
    this.#frame.onlostpointercapture = () => {
      this.#frame.onpointermove = null;
      if (crop !== before && crop[2] - crop[0] >= LEAST && crop[3] - crop[1] >= LEAST) this.#change({ crop });
      else this.draw();
    };
  }

  #key(event) {
    const step = ARROWS[event.key]?.map((sign) => sign * 0.05);
    if (!step || !isPlainKey(event)) return;
    event.preventDefault();
    const { crop } = this.work.now.photo, [left, top, right, bottom] = crop;
    const resized = [left, top, clamp(right + step[0], left + LEAST), clamp(bottom + step[1], top + LEAST)];
    this.#change({ crop: event.shiftKey ? resized : moved(crop, step) });
  }

  #acceptFiles() {
    const overlay = byId("drop");
    addEventListener("paste", (event) => this.take(event.clipboardData.files[0]));
    addEventListener("dragover", (event) => {
      event.preventDefault();
      overlay.hidden = !event.dataTransfer.types.includes("Files");
    });
    addEventListener("dragleave", (event) => (overlay.hidden ||= !event.relatedTarget));
    addEventListener("drop", (event) => {
      event.preventDefault();
      overlay.hidden = true;
      if (event.dataTransfer.files.length) this.take(event.dataTransfer.files[0]);
      else toast("That is not a file. Copy the image itself, and paste it here.");
    });
  }
}

function moved(crop, by) {
  const shift = by.map((step, axis) => clamp(step, -crop[axis], 1 - crop[axis + 2]));
  return crop.map((edge, i) => edge + shift[i % 2]);
}
