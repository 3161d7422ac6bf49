// Draws the OpenAPI description as a reference page.

import { element, request } from "../base/base.js";

document.documentElement.style.colorScheme = localStorage.scheme ?? "";
const api = await (await request("openapi.json")).json();

const resolve = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").at(-1)] : schema);
const prose = (text = "") => text.split("`").map((piece, i) => (i % 2 ? element("code", {}, piece) : piece));

function typeOf(given) {
  const schema = resolve(given);
  if (schema.anyOf) return schema.anyOf.map(typeOf).filter((type) => type !== "null").join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.prefixItems) return `${schema.prefixItems.length} numbers`;
  if (schema.items) return `[${typeOf(schema.items)}]`;
  const range = schema.maximum < 1e9 ? ` from ${schema.minimum} to ${schema.maximum}` : "";
  return { binary: "file", byte: "base64" }[schema.format] ?? schema.type + range;
}

function objectIn(given) {
  const schema = resolve(given), inner = schema.items ?? schema.anyOf?.[0];
  return schema.properties ? schema : inner && objectIn(inner);
}

function fields({ properties, required = [] }) {
  const entries = Object.entries(properties).sort(([a], [b]) => required.includes(b) - required.includes(a));
  return element("dl", {}, ...entries.flatMap(([name, schema]) => {
    const fallback = schema.default == null ? "" : `; ${JSON.stringify(schema.default)} by default`;
    const note = `${typeOf(schema)}${required.includes(name) ? "; required" : fallback}`;
    const inner = objectIn(schema);
    return [
      element("dt", {}, element("code", {}, name)),
      element("dd", {}, ...prose(schema.description), " ", element("span", { class: "quiet" }, note), inner && fields(inner)),
    ];
  }));
}

function example(given) {
  const schema = resolve(given);
  if (schema.examples) return schema.examples[0];
  if (schema.items) return [example(schema.items)];
  if (!schema.properties) return "…";
  const shown = Object.entries(schema.properties).filter(([name, field]) => field.examples || schema.required?.includes(name));
  return Object.fromEntries(shown.map(([name, field]) => [name, example(field)]));
}

function commands(method, path, { parameters = [], requestBody, responses }) {
  const needed = parameters.filter((given) => given.required && given.in === "query");
  const query = needed.map(({ name, schema }) => `?${name}=${example(schema)}`).join("");
  const url = new URL(`.${path.replace("{id}", 1)}${query}`, location);
  const picture = Object.keys(responses[200]?.content ?? {}).find((type) => type.startsWith("image/"));
  const start = ["curl", method === "delete" && "-X DELETE", query ? `'${url}'` : url, api.security && '-H "Authorization: Bearer $TOKEN"', picture && `-o out.${picture.slice(6)}`];
  const bodies = Object.entries(requestBody?.content ?? {}).map(([type, { schema }]) =>
    type.endsWith("json") ? `\\\n  --json '${JSON.stringify(example(schema))}'` : `-F ${resolve(schema).required[0]}=@picture.png`);
  return (bodies.length ? bodies : [""]).map((body) => [...start, body].filter(Boolean).join(" ")).join("\n");
}

const fold = (title, schema) => element("details", {}, element("summary", {}, title), fields(resolve(schema)));

let group;
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const title = () => [element("span", { class: "method" }, method.toUpperCase()), path];
    const heading = group !== route.tags[0] ? element("h2", {}, (group = route.tags[0])) : "";
    document.getElementById("contents").append(heading, element("a", { href: `#${route.operationId}` }, ...title()));
    const parameters = route.parameters && {
      properties: Object.fromEntries(route.parameters.map(({ name, schema }) => [name, schema])),
      required: route.parameters.filter((given) => given.required).map(({ name }) => name),
    };
    const reply = route.responses[200]?.content?.["application/json"]?.schema;
    document.getElementById("routes").append(element("section", { id: route.operationId },
      element("h2", {}, ...title()),
      element("p", {}, ...prose(route.description)),
      element("pre", { tabindex: 0 }, commands(method, path, route)),
      parameters && fold("Parameters", parameters),
      ...Object.entries(route.requestBody?.content ?? {}).map(([type, { schema }]) => fold(type.endsWith("json") ? "JSON body" : "Form fields", schema)),
      reply && fold("Reply", { ...resolve(reply), required: [] }),
    ));
  }
}
document.querySelector("details").open = true;
