// Usage: node call_wasm.mjs detector.wasm PIXELS WIDTH HEIGHT, which prints boxes,
//    or: node call_wasm.mjs detector.wasm VALUES ROWS COLUMNS, which prints scores.
import { readFileSync } from "node:fs";
import { loadDetector } from "../../examples/web/detector.mjs";

const [wasm, input] = process.argv.slice(2, 4).map((path) => readFileSync(path));
const [first, second] = process.argv.slice(4).map(Number);
const { exports } = (await WebAssembly.instantiate(wasm)).instance;

if (exports.detector_detect) {
  for (const box of (await loadDetector(wasm))(input, first, second))
    console.log(Object.values(box).join(" "));
} else {
  const bytes = exports.detector_workspace_size();
  const scores = 65536 * exports.memory.grow(2 + (8 * first + input.length + bytes) / 65536);
  const values = scores + 8 * first, workspace = values + input.length;
  new Uint8Array(exports.memory.buffer, values).set(input);
  exports.detector_classify_rows(values, first, second, 1, workspace, bytes, 0, scores);
  console.log(new Float64Array(exports.memory.buffer, scores, first).join(" "));
}
