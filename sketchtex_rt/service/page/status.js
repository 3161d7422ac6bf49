// Follows the library: its size, its indexing, and whether the server is there.

import { request } from "../base/base.js";
import { byId } from "./parts.js";

function show({ name, model, indexing }) {
  document.title = `${name} · sketchtex`;
  byId("library").textContent = name;
  byId("model").textContent = model ? `Model: ${model}` : "";
  byId("indexing").hidden = !indexing;
  if (!indexing) return;
  const [done, total] = [indexing.done, indexing.total].map((count) => count?.toLocaleString("en"));
  byId("indexed").textContent = indexing.total ? `Indexing ${done} of ${total}` : "Indexing…";
  if (indexing.total) byId("progress").value = indexing.done / indexing.total;
  else byId("progress").removeAttribute("value");
}

/** Calls `onStatus(status)` every few seconds while the page is in view, or `onFailure(error)`. */
export async function followStatus(onStatus, onFailure) {
  for (let first = true; ; first = false) {
    let status;
    if (first || !document.hidden) {
      try {
        status = await (await request("v1/status")).json();
        show(status);
        await onStatus(status);
      } catch (error) {
        onFailure(error);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, status?.indexing ? 600 : 2000));
  }
}
