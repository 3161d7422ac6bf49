// From what is on the page to a request.

import { request } from "../base/base.js";
import { photoPart } from "./photo.js";

const LESS = -0.5; // shared by all the examples to steer away from, so that they never outweigh the rest
const DEEPEST = 20_000;

/** What the pad shows is what is searched for. */
export const sourceOf = ({ tool, photo, strokes }) => (tool === "photo" ? photo : strokes.length ? strokes : null);

function flatColour(colour) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  Object.assign(canvas.getContext("2d"), { fillStyle: colour }).fillRect(0, 0, 8, 8);
  return { image: canvas.toDataURL().split(",")[1], kind: "photo" };
}

/** Null if there is nothing to search for. */
export async function searchFor(now, { colour, folder, anyAngle }) {
  const source = sourceOf(now), against = now.examples.filter(({ sign }) => sign < 0).length;
  const query = now.examples.map(({ id, box, sign }) => ({ id, box, weight: sign > 0 ? 1 : LESS / against }));
  if (source) query.unshift(source === now.photo ? await photoPart(source) : { strokes: source });
  if (query.length === against && !colour) return null;
  if (query.length === against) query.push(flatColour(colour));
  return { query, colour, path: folder, any_angle: anyAngle };
}

async function patiently(url, options) {
  for (let tries = 1; ; tries++) {
    try {
      return await (await request(url, options)).json();
    } catch (error) {
      if (error.status !== 503 || tries === 4) throw error;
      await new Promise((resolve) => setTimeout(resolve, 300 * tries));
    }
  }
}

export async function hitsPage(asked, offset, k, signal) {
  return offset > DEEPEST ? [] : (await patiently("v1/search", { json: { ...asked, offset, k }, signal })).hits;
}

export function libraryPage(folder, offset, limit, signal) {
  const parameters = new URLSearchParams({ order: "mixed", offset, limit, ...(folder && { folder }) });
  return patiently(`v1/images?${parameters}`, { signal });
}
