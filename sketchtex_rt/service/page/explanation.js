// Why a hit matched: its similarity in each layer and, where layers have positions, where.

import { element, request } from "../base/base.js";
import { byId, clamp, thumbnailUrl } from "./parts.js";
import { pathOf } from "./strokes.js";

const MEANINGS = { subject: "what it shows", surface: "its surface", motif: "the shape that repeats" };
const HEAT = [[16, 16, 74], [228, 87, 46], [255, 247, 176]];

function heatMap({ name, cosines }) {
  const canvas = element("canvas", { width: cosines[0].length, height: cosines.length });
  const pixels = cosines.flat().flatMap((cosine) => {
    const along = 2 * clamp(cosine, 0, 0.999), stop = Math.floor(along);
    return [...HEAT[stop].map((low, i) => low + (HEAT[stop + 1][i] - low) * (along - stop)), 255];
  });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), canvas.width), 0, 0);
  return element("figure", {}, canvas, element("figcaption", {}, name));
}

function strokesTile(strokes) {
  const side = 192, canvas = element("canvas", { width: side, height: side }), pen = canvas.getContext("2d");
  const [left, top, right, bottom] = [Math.min, Math.max].flatMap((pick) =>
    [0, 1].map((axis) => strokes.flat().reduce((edge, point) => pick(edge, point[axis]), strokes[0][0][axis])));
  const scale = (0.76 * side) / Math.max(right - left, bottom - top, 1);
  pen.setTransform(scale, 0, 0, scale, (side - scale * (left + right)) / 2, (side - scale * (top + bottom)) / 2);
  Object.assign(pen, { lineWidth: 4 / scale, lineCap: "round", lineJoin: "round", strokeStyle: getComputedStyle(document.body).color });
  for (const stroke of strokes) pen.stroke(pathOf(stroke));
  return canvas;
}

function partTile({ strokes, image, id }, examples) {
  if (strokes) return strokesTile(strokes);
  const src = image ? `data:image/png;base64,${image}` : thumbnailUrl(examples.find((example) => example.id === id));
  return element("img", { src, alt: "", onerror: (event) => event.target.remove() });
}

/** `asked` is the search that found it. */
export async function explain(hit, { layers, asked, examples }, signal) {
  byId("why").hidden = !hit.layers;
  byId("maps").replaceChildren();
  if (!hit.layers) return;
  byId("score").textContent = hit.score.toFixed(2);
  byId("asked").replaceChildren(...asked.query.filter(({ weight = 1 }) => weight > 0).map((part) => partTile(part, examples)));
  byId("layers").replaceChildren(...layers.flatMap(({ name }, i) => {
    const bar = element("i");
    bar.style.width = `${100 * clamp(hit.layers[i])}%`;
    return [element("dt", {}, name), element("dd", { class: "bar" }, bar), element("dd", {}, hit.layers[i].toFixed(2))];
  }));
  const closest = layers[hit.layers.indexOf(Math.max(...hit.layers))].name;
  const spatial = layers.some(({ height, width }) => height * width > 1);
  byId("reason").textContent = [
    `It comes closest in ${MEANINGS[closest] ?? closest}.`,
    hit.angle ? `The query fits best turned by ${hit.angle}°.` : "",
    asked.colour ? "The score counts its colour too." : "",
    spatial ? "Bright places agree most." : "",
  ].join(" ");
  if (!spatial) return;
  const json = { query: asked.query, any_angle: asked.any_angle, id: hit.id, box: hit.box, angle: hit.angle };
  const reply = await (await request("v1/explain", { json, signal })).json();
  byId("maps").replaceChildren(...reply.layers.map(heatMap));
}
