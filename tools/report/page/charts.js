// Memory over time, disk traffic, the lanes of calls, and the flame graph of the peak.

// Charts are drawn at the page's own width, so that their labels keep their size on a phone.
let WIDTH = 1080;
const LEFT = 76, RIGHT = 24, TOP = 12, AXIS = 24;
const PARTS = [
  ["mapped_bytes", "code and mapped files", "var(--mapped)"],
  ["untracked_bytes", "small allocations and plain mmap", "var(--untracked)"],
  ["heap_resident_bytes", "large allocations", "var(--heap)"],
  ["workspace_bytes", "Spillway's workspace", "var(--workspace)"],
  ["spill_resident_bytes", "spilled, in memory", "var(--spill)"],
];
const OTHER_HOLDERS = [
  ["other_bytes", "other small allocations", "var(--untracked)"],
  ["stack_bytes", "stacks", "var(--untracked)"],
  ["code_bytes", "code", "var(--mapped)"],
  ["file_bytes", "mapped files", "var(--mapped)"],
  ["shared_memory_bytes", "shared memory", "var(--mapped)"],
];
const stroke = (colour) => `linear-gradient(${colour} 0 0) center / 100% 2px no-repeat`;
const tickSize = (bytes) => (bytes >= 2 ** 30 && bytes < 2 ** 33 && bytes % 2 ** 29 ? `${bytes / 2 ** 20} MiB` : size(bytes).replace(".0", ""));
const timeScale = (from, to) => (t) => LEFT + ((t - from) / (to - from || 1)) * (WIDTH - LEFT - RIGHT);
const points = (samples, x, y) => samples.map((s) => `${x(s.seconds).toFixed(1)},${y(s).toFixed(1)}`);

function ticks(from, to, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.min(20, Math.floor(to / step) - first + 1) }, (_, i) => (first + i) * step);
}

// A round time that is at least `rough` seconds.
function timeStep(rough) {
  const unit = rough >= 1800 ? 3600 : rough >= 30 ? 60 : 1;
  const power = 10 ** Math.floor(Math.log10(rough / unit));
  return [1, 2, 5, 10].find((m) => m * power >= rough / unit) * power * unit;
}

function timeAxis(from, to, bottom) {
  const x = timeScale(from, to);
  const step = timeStep((to - from || 1) / Math.max(2, (WIDTH - LEFT - RIGHT) / 90));
  const label = (t) => (from > 0 ? `${t.toFixed(Math.max(0, -Math.floor(Math.log10(step))))} s` : duration(t));
  return ticks(from, to, step).map((t) => [
    svg("line", { class: "grid", x1: x(t), x2: x(t), y1: TOP, y2: bottom }),
    svg("text", { x: x(t), y: bottom + 16, "text-anchor": "middle" }, label(t)),
  ]);
}

// `draw` gets the two scales, and gives what goes inside the axes.
function byteChart(id, label, height, seconds, mostBytes, draw) {
  const bottom = height - AXIS, top = Math.max(mostBytes, 1024) * 1.06;
  const y = (bytes) => bottom - (Math.min(bytes, top) / top) * (bottom - TOP);
  const step = 2 ** Math.ceil(Math.log2(top / (height / 45)));
  return svg("svg", { id, viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label },
    timeAxis(0, seconds, bottom),
    ticks(0, top, step).map((bytes) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(bytes), y2: y(bytes) }),
      svg("text", { x: LEFT - 8, y: y(bytes) + 4, "text-anchor": "end" }, tickSize(bytes)),
    ]),
    draw(timeScale(0, seconds), y));
}

function memoryChart(process) {
  const samples = process.timeline;
  // An allocation on disk that was never touched would flatten everything else.
  const demand = (s) => Math.min(s.rss_bytes - s.spill_resident_bytes + s.spilled_bytes,
    Math.max(s.rss_bytes, process.advice.need_bytes));
  const most = Math.max(largest(samples, demand), process.peak_rss_bytes);
  // A limit far above would flatten everything else.
  const limit = process.limit_bytes !== null && process.limit_bytes <= 4 * most ? process.limit_bytes : 0;
  const allowed = (s) => s.allowed_bytes ?? Infinity;
  const squeezed = samples.some((s) => allowed(s) < 0.95 * (limit || most));
  const stacked = (n) => (s) => sum(PARTS.slice(0, n), ([key]) => s[key]);
  const chart = byteChart("memory", "Memory over time", 320, process.seconds, Math.max(most, limit), (x, y) => {
    const line = (value) => points(samples, x, (s) => y(value(s)));
    return [
      PARTS.map(([, name, colour], i) => svg("polygon",
        { fill: colour, points: [...line(stacked(i + 1)), ...line(stacked(i)).reverse()].join(" ") },
        svg("title", {}, name))),
      svg("polyline", { class: "demand", points: line(demand).join(" ") }),
      squeezed && svg("polyline", { class: "allowed", points: line(allowed).join(" ") }),
      limit > 0 && svg("polyline", { class: "limit", points: line(() => limit).join(" ") }),
    ];
  });
  return [chart, legend([
    ...PARTS.filter(([key]) => samples.some((s) => s[key])).map(([, name, colour]) => [name, colour]),
    ["all that it used, in memory or on disk", stroke("var(--ink)")],
    process.limit_bytes === null ? null
      : [`limit, ${size(process.limit_bytes)}${limit ? "" : " (far above)"}`, stroke("var(--bad)")],
    squeezed && ["what others left (dotted)", stroke("var(--bad)")],
  ].filter(Boolean))];
}

function jobChart(job, processes) {
  const offset = (process) => process.start_time - job.start_time;
  const seconds = largest(processes, (process) => offset(process) + process.seconds);
  const shared = processes.find((process) => process.limit_source !== "limit" && process.limit_bytes <= 4 * job.peak_rss_bytes);
  const limit = shared?.limit_bytes ?? 0;
  const chart = byteChart("job", "The job's memory over time", 260, seconds, Math.max(job.peak_rss_bytes, limit), (x, y) => [
    svg("polygon", { class: "job", points: [`${x(0)},${y(0)}`, ...points(job.timeline, x, (s) => y(s.rss_bytes)),
      `${x(job.timeline.at(-1)?.seconds ?? 0)},${y(0)}`].join(" ") }),
    processes.map((process) => svg("polyline",
      { class: "member", points: points(process.timeline, (t) => x(t + offset(process)), (s) => y(s.rss_bytes)).join(" ") },
      svg("title", {}, `${lastPart(process.command)}, pid ${process.pid}`))),
    limit > 0 && svg("polyline", { class: "limit", points: `${x(0)},${y(limit)} ${x(seconds)},${y(limit)}` }),
  ]);
  return [chart, legend([
    ["all together, with shared pages counted once", "var(--heap)"], ["each process", stroke("var(--ink)")],
    limit > 0 && [`limit, ${size(limit)}`, stroke("var(--bad)")],
  ].filter(Boolean))];
}

function diskChart(process) {
  const series = [["disk_read_bytes", "read so far", "var(--heap)"], ["disk_written_bytes", "written so far", "var(--spill)"]];
  const most = largest(process.timeline, (s) => largest(series, ([key]) => s[key]));
  return most >= 2 ** 24 && [
    html("h2", {}, "Disk traffic"),
    byteChart("disk", "Disk traffic over time", 150, process.seconds, most, (x, y) =>
      series.map(([key, , colour]) => svg("polyline", { stroke: colour, "stroke-width": 2, fill: "none",
        points: points(process.timeline, x, (s) => y(s[key])).join(" ") }))),
    legend(series.map(([, name, colour]) => [name, stroke(colour)])),
  ];
}

function callLanes(process, mostLanes = 32, zoomed = false) {
  const LANE = 24;
  const threads = process.threads.filter((thread) => thread.dispatches.length);
  if (!threads.length) return html("p", { class: "faint" }, "It made no BLAS call that Spillway sees.");
  const shown = threads.slice(0, mostLanes), routines = Object.keys(process.routines);
  // No reds: those mark the limit and unfinished calls.
  const colour = (routine) => `hsl(${50 + ((160 + 97 * routines.indexOf(routine)) % 255)} 52% 56%)`;
  const length = (call, thread) => call.seconds ??
    (call === thread.dispatches.at(-1) && call.outcome === "unfinished" ? Math.max(0, process.seconds - call.start_seconds) : 0);
  const end = largest(shown, (t) => t.dispatches.at(-1).start_seconds + length(t.dispatches.at(-1), t));
  const from = zoomed ? end - largest(shown, (t) => end - t.dispatches[0].start_seconds) : 0;
  const to = zoomed ? end : Math.max(end, process.seconds);
  const x = timeScale(from, to), bottom = TOP + LANE * shown.length;
  const bar = (call, thread, y) => svg("rect",
    { class: call.outcome === "unfinished" ? "call unfinished" : "call", fill: colour(call.routine), y, height: LANE - 6,
      x: x(call.start_seconds), width: Math.max(1.5, x(from + length(call, thread)) - LEFT - 1) },
    svg("title", {}, `${call.routine} ${shape(call)}: ${call.outcome.replaceAll("_", " ")}` +
      (call.blocks > 1 ? `, ${call.blocks} blocks` : "") + (call.seconds === null ? "" : `, ${duration(call.seconds)}`)));
  const redraw = (...how) => () => whole.replaceWith(callLanes(process, ...how));
  const whole = html("div", { id: "lanes" },
    svg("svg", { viewBox: `0 0 ${WIDTH} ${bottom + AXIS}`, role: "img", "aria-label": "Calls by thread" },
      shown.map((_, i) => svg("rect", { class: "lane", x: LEFT, width: WIDTH - LEFT - RIGHT, y: TOP + i * LANE, height: LANE - 2 })),
      timeAxis(from, to, bottom),
      shown.map((thread, i) => [
        svg("text", { x: LEFT - 8, y: TOP + i * LANE + 15, "text-anchor": "end" }, `tid ${thread.tid}`, svg("title", {}, thread.name)),
        thread.dispatches.map((call) => bar(call, thread, TOP + i * LANE + 2)),
      ])),
    legend(routines.map((routine) => [routine, colour(routine)])),
    html("p", { class: "faint" },
      html("button", { click: redraw(mostLanes, !zoomed) }, zoomed ? "Show the whole run" : "Zoom to the calls"), " ",
      threads.length > shown.length && html("button", { click: redraw(Infinity, zoomed) }, `Show all ${threads.length} threads`),
      " Each thread keeps its last 1,024 calls. A red outline marks one that had not returned."));
  return whole;
}

function flameTree(process) {
  const root = { name: "all", bytes: 0, colour: "var(--mapped)", children: new Map() };
  const add = (names, bytes, colour) => {
    let node = root;
    root.bytes += bytes;
    for (const name of names) {
      if (!node.children.has(name)) node.children.set(name, { name, bytes: 0, colour, parent: node, children: new Map() });
      node = node.children.get(name);
      node.bytes += bytes;
    }
  };
  allSites(process).filter((site) => site.at_peak_touched_bytes).forEach((site) =>
    add([site, ...site.callers].reverse().map(placeName), site.at_peak_touched_bytes, null));
  OTHER_HOLDERS.filter(([key]) => process.held[key]).forEach(([key, name, colour]) => add([name], process.held[key], colour));
  return root;
}

function flameGraph(process) {
  const ROW = 23, graph = html("div", { id: "flame" }), root = flameTree(process);
  const draw = (focus) => {
    let rows = 0;
    const box = (node, left, width, depth) => {
      const colour = node.colour ?? `hsl(${18 + (node.name.length * 7) % 30} 88% ${node.children.size ? 76 : 64}%)`;
      const words = `${size(node.bytes)}  ${node.name}`;
      rows = Math.max(rows, depth + 1);
      graph.append(html("button", { title: words, click: () => draw(node),
        style: `left: ${left}%; width: ${width}%; top: ${depth * ROW}px; background: ${colour};` +
          (width < 2 ? "padding: 0; color: transparent" : "") }, words));
    };
    const descend = (node, left, depth) => {
      box(node, left, (100 * node.bytes) / focus.bytes, depth);
      for (const child of [...node.children.values()].sort((a, b) => b.bytes - a.bytes)) {
        if (child.bytes > focus.bytes / 1000) descend(child, left, depth + 1);
        left += (100 * child.bytes) / focus.bytes;
      }
    };
    const above = [];
    for (let node = focus.parent; node; node = node.parent) above.unshift(node);
    graph.replaceChildren();
    above.forEach((node, depth) => box(node, 0, 100, depth));
    descend(focus, 0, above.length);
    graph.style.height = `${rows * ROW}px`;
  };
  draw(root);
  return graph;
}
