// Objects on V8's own heap, and a worker that has a second heap.
const { Worker, isMainThread, parentPort } = require("worker_threads");

function checksum(count) {
  const rows = Array.from({ length: count }, (_, i) => ({ i, name: "row " + i, pair: [i, i / 2] }));
  const data = new Float64Array(count * 8).map((_, i) => i % 1009);
  return rows.reduce((sum, row) => (sum * 31 + row.name.length + data[row.i * 8]) % 1000000007, 0);
}

if (isMainThread) {
  const own = checksum(400000);
  new Worker(__filename).on("message", (other) => console.log(own, other));
} else {
  parentPort.postMessage(checksum(100000));
}
