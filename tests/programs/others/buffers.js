// Buffers outside V8's heap, and a child process.
const zlib = require("zlib");
const buffer = Buffer.alloc(20 << 20, "spill");
const packed = zlib.deflateSync(buffer);
const child = require("child_process").execSync("echo child").toString();
console.log(packed.length, zlib.inflateSync(packed).equals(buffer), child);
process.exitCode = 8;
