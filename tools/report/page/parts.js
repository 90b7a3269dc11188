// Elements, words for numbers, and tables. Text enters the page only through append().

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== false) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function size(bytes) {
  if (bytes === null) return "none";
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = bytes < 1024 ? 0 : Math.floor(Math.log2(bytes) / 10);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

function duration(seconds) {
  const units = [[7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"], [1e-3, 1e-3, "ms"], [0, 1e-6, "µs"]];
  const [, unit, name] = units.find(([least]) => seconds >= least);
  return seconds === 0 ? "0" : `${Number((seconds / unit).toPrecision(3))}\u00a0${name}`;
}

const count = (value) => value.toLocaleString("en");
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const lastPart = (path) => path.slice(path.lastIndexOf("/") + 1);
const allSites = (process) => [...process.sites, ...process.sampled_sites];
const shape = (call) => [call.m, call.n, ...(call.k ? [call.k] : [])].join("×");

function where(place) {
  if (place.line) return `${lastPart(place.file)}:${place.line}`;
  return lastPart(place.module).replace(/\.cpython-.*/, "") + (place.offset ? `+0x${place.offset.toString(16)}` : "");
}

function placeName(place) {
  return place.function ? `${place.function} (${where(place)})` : where(place);
}

// A column is [heading, value of a row] for text, with a third item that shows a number.
function table(id, columns, rows) {
  const body = html("tbody");
  const cell = ([, value, show], row) =>
    html("td", { class: show ? "number" : null }, show ? show(value(row), row) : value(row));
  const draw = () => fill(body, {}, rows.map((row) => html("tr", {}, columns.map((c) => cell(c, row)))));
  const sortBy = ([, value, show], heading) => {
    const before = heading.getAttribute("aria-sort");
    const falling = before ? before === "ascending" : Boolean(show);
    const order = (a, b) => (show ? a - b : a.localeCompare(b, "en", { numeric: true }));
    rows = [...rows].sort((a, b) => order(value(a), value(b)) * (falling ? -1 : 1));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
    body.replaceChildren();
    draw();
  };
  const headings = columns.map((column, i) =>
    html("th", { class: column[2] ? "number" : null },
      html("button", { click: () => sortBy(column, headings[i]) }, column[0])));
  return html("div", { class: "scroll" },
    html("table", { id }, html("thead", {}, html("tr", {}, headings)), draw()));
}

function legend(items) {
  return html("p", { class: "legend" }, items.map(([name, background]) =>
    html("span", {}, html("i", { style: `background: ${background}` }), name)));
}
