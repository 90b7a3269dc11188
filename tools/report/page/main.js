// Lays out the page for one process of the run.

const { processes, job } = JSON.parse(document.getElementById("data").textContent);
const LIMITS = { limit: "SPILLWAY_LIMIT", job_limit: "SPILLWAY_JOB_LIMIT", cgroup: "the cgroup's limit", system: "the machine's memory" };
const isAbrupt = (process) => ["signalled", "vanished"].includes(process.ending.kind);

function verdict(process) {
  const { ending, advice, swap } = process;
  const routines = Object.values(process.routines);
  const holders = new Map();
  const hold = (name, bytes) => holders.set(name, (holders.get(name) ?? 0) + bytes);
  allSites(process).forEach((site) => hold(placeName(site) + (site.estimated ? ", estimated" : ""), site.at_peak_touched_bytes));
  OTHER_HOLDERS.forEach(([key, name]) => hold(name, process.held[key]));
  const biggest = [...holders].sort((a, b) => b[1] - a[1])[0];
  const figure = (name, value, note) => html("div", {}, html("span", { class: "faint" }, name), html("b", {}, value), html("span", { class: "faint" }, note));
  const flights = process.threads.filter((thread) => thread.dispatches.at(-1)?.outcome === "unfinished");
  return [
    html("h1", {}, `${lastPart(process.command)} `,
      html("span", { class: isAbrupt(process) || process.exit_status ? "bad" : "good" }, ending.words),
      `, after ${duration(process.seconds)}`),
    html("p", { class: "faint" }, html("code", {}, [process.command, ...process.arguments].join(" ")),
      ` · pid ${process.pid}${process.rank === null ? "" : `, rank ${process.rank}`} on ${process.host}` +
      ` · started ${new Date(process.start_time * 1000).toLocaleString("sv")}`),
    process.partial && html("p", { class: "partial" }, `This report is partial: ${process.damage}.`),
    ending.evidence !== "" && html("p", {}, `Evidence: ${ending.evidence}.`),
    html("div", { class: "figures" },
      figure("Peak memory", size(process.peak_rss_bytes),
        process.limit_bytes === null ? "no limit known" : `of ${size(process.limit_bytes)} (${LIMITS[process.limit_source]})`),
      biggest !== undefined && figure("Largest holder", size(biggest[1]), biggest[0]),
      figure("Spilled", size(process.peak_spilled_bytes), process.spill_folders.join(", ")),
      swap.peak_swapped_bytes > 0 && figure("Swapped", size(swap.peak_swapped_bytes), `written: ${size(swap.written_bytes)}`),
      swap.pauses > 0 && figure("Paused", duration(swap.paused_seconds),
        `pauses: ${count(swap.pauses)}, waiting for eviction: ${duration(swap.braked_seconds)}`),
      figure("In BLAS calls", duration(sum(routines, (r) => r.seconds)),
        `calls: ${count(sum(routines, (r) => r.calls))}, blocked: ${count(sum(routines, (r) => r.blocked_calls))}`)),
    html("div", { class: "advice" },
      flights.slice(0, 8).map(({ tid, dispatches }) =>
        html("p", {}, `In flight on thread ${tid}: ${dispatches.at(-1).routine} ${shape(dispatches.at(-1))}.`)),
      swap.obstacle !== null && html("p", {}, `No pause: ${swap.obstacle_words}`),
      process.diagnosis.words.map((words) => html("p", { class: "bad" }, words)),
      advice.words.map((words) => html("p", {}, words)),
      process.naming_note !== "" && html("p", { class: "faint" }, `Note: ${process.naming_note}.`)),
  ];
}

function processTable() {
  const link = (pid, process) => html("button", { click: () => show(process) }, String(pid));
  return processes.length > 1 && [
    html("h2", {}, "The whole job"),
    html("p", {}, `Its processes peaked together at ${size(job.peak_rss_bytes)}, ${duration(job.peak_seconds)} in. ${job.advice}`),
    jobChart(job, processes), table("processes", [
    ["Rank", (p) => p.rank ?? -1, (rank) => (rank < 0 ? "" : String(rank))],
    ["Pid", (p) => p.pid, link],
    ["Program", (p) => lastPart(p.command)],
    ["Host", (p) => p.host],
    ["Ending", (p) => p.ending.words + (p.partial ? " (partial)" : "")],
    ["Peak", (p) => p.peak_rss_bytes, size],
    ["Spilled", (p) => p.peak_spilled_bytes, size],
    ["Time", (p) => p.seconds, duration],
  ], processes)];
}

function siteTable(process) {
  const marked = (bytes, site) => (site.estimated ? "≈ " : "") + size(bytes);
  return allSites(process).length > 0 && [html("h2", {}, "Allocation sites"), table("sites", [
    ["Where", where],
    ["Function", (site) => site.function],
    ["Called from", (site) => (site.callers.length ? placeName(site.callers[0]) : "")],
    ["At the peak", (site) => site.at_peak_touched_bytes, marked],
    ["Most allocated", (site) => site.peak_bytes, marked],
    ["Spilled", (site) => site.peak_spilled_bytes, size],
    ["At the end", (site) => site.live_bytes, marked],
    ["Allocations", (site) => site.allocations, (all, site) => (site.estimated ? "sampled" : count(all))],
  ], allSites(process).filter((site) => !site.estimated || site.peak_bytes >= 2 ** 20).sort((a, b) => b.at_peak_touched_bytes - a.at_peak_touched_bytes))];
}

function workTable(process) {
  const rows = Object.entries(process.routines).flatMap(([routine, all]) => [
    ...(all.shapes.length === 1 && all.shapes[0].calls === all.calls ? [] : [{ ...all, routine, shape: "all" }]),
    ...all.shapes.map((one) => ({ ...one, routine, shape: shape(one) })),
  ]).sort((a, b) => b.seconds - a.seconds);
  return rows.length > 0 && [html("h2", {}, "Routines and shapes"), table("routines", [
    ["Routine", (row) => row.routine],
    ["Shape", (row) => row.shape],
    ["Calls", (row) => row.calls, count],
    ["Blocked", (row) => row.blocked_calls, count],
    ["Widest block", (row) => row.widest_columns, count],
    ["Time", (row) => row.seconds, (seconds, row) => (row.seconds_estimated ? "≈ " : "") + duration(seconds)],
    ["GFLOP/s", (row) => (row.seconds ? row.flops / row.seconds / 1e9 : 0), (rate) => rate.toFixed(1)],
    ["Read", (row) => row.read_bytes, size],
    ["Written", (row) => row.written_bytes, size],
  ], rows)];
}

function settingTable(process) {
  const rows = [
    ...process.blas.map((b) => ["BLAS", `${b.implementation} ${b.version} ${b.architecture}, threads: ${b.threads} (${b.path})`]),
    ...process.profile_notes.map((note) => ["profile note", note]),
    ...Object.entries(process.options), ...Object.entries(process.environment),
  ];
  return [html("h2", {}, "Settings"), table("settings", [["Name", (row) => row[0]], ["Value", (row) => row[1]]], rows)];
}

function show(process) {
  const main = document.querySelector("main");
  document.title = `${lastPart(process.command)}: Spillway report`;
  const padding = 2 * parseFloat(getComputedStyle(main).paddingLeft);
  const isResized = () => main.clientWidth - padding !== WIDTH;
  WIDTH = main.clientWidth - padding;
  window.onresize = () => isResized() && show(process);
  main.replaceChildren();
  fill(main, {}, [
    verdict(process), curveCharts(process), processTable(),
    html("h2", {}, processes.length > 1 ? `Memory of pid ${process.pid} over time` : "Memory over time"), memoryChart(process), diskChart(process),
    html("h2", {}, "Calls by thread"), callLanes(process),
    html("h2", {}, `What held the memory when it needed most, ${duration(process.at_peak.seconds)} in`),
    flameGraph(process),
    html("p", { class: "faint" }, "Callers are above what they call. Click a box to zoom."),
    siteTable(process), workTable(process), settingTable(process),
  ]);
}

show(processes.find((process) => process.main));
