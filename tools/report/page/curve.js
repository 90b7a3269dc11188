// The curve: a run's time and disk traffic under each larger limit.

function limitAxis(from, to, bottom) {
  const x = timeScale(from, to);
  const step = 2 ** Math.ceil(Math.log2((to - from) / Math.max(2, (WIDTH - LEFT - RIGHT) / 90)));
  return ticks(from, to, step).map((bytes) => [
    svg("line", { class: "grid", x1: x(bytes), x2: x(bytes), y1: TOP, y2: bottom }),
    svg("text", { x: x(bytes), y: bottom + 20, "text-anchor": "middle" }, tickSize(bytes)),
  ]);
}

// `value` gives a point's height, and `step` the distance between grid lines for a rough one.
function limitChart(id, label, process, value, step, words) {
  const HEIGHT = 170, bottom = HEIGHT - AXIS, all = process.curve.points;
  const from = all[0].limit_bytes, to = all.at(-1).limit_bytes, top = largest(all, value) * 1.06 || 1;
  const x = timeScale(from, to), y = (height) => bottom - (height / top) * (bottom - TOP);
  const advised = x(Math.min(to, process.advice.limit_to_run_well_bytes));
  return svg("svg", { id, viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    limitAxis(from, to, bottom),
    ticks(0, top, step(top / 4)).map((height) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - RIGHT, y1: y(height), y2: y(height) }),
      svg("text", { x: LEFT - 8, y: y(height) + 4, "text-anchor": "end" }, words(height)),
    ]),
    svg("polyline", { class: "advised", points: `${advised},${TOP} ${advised},${bottom}` }),
    svg("polyline", { class: "curve", points: all.map((p) => `${x(p.limit_bytes).toFixed(1)},${y(value(p)).toFixed(1)}`).join(" ") }));
}

function curveCharts(process) {
  const about = process.curve?.is_bound ? "at least, since the run did not finish" : "estimated from this run";
  return process.curve !== null && [
    html("h2", {}, "Under a larger limit"),
    html("p", { class: "faint" }, `Time, ${about}`),
    limitChart("curve", "Time against the limit", process, (p) => p.seconds, timeStep, duration),
    html("p", { class: "faint" }, "Disk traffic"),
    limitChart("curve-disk", "Disk traffic against the limit", process, (p) => p.disk_bytes,
      (rough) => 2 ** Math.ceil(Math.log2(rough)), tickSize),
    legend([[`the least limit that runs well, ${size(process.advice.limit_to_run_well_bytes)}`, stroke("var(--good)")]]),
  ];
}
