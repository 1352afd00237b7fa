// Calls the C API of detector.h, built as WebAssembly. It runs in browsers and in Node.

const OK = 0, WORKSPACE_TOO_SMALL = 2, TOO_MANY_BOXES = 3;
const BOX_BYTES = 32, PAGE_BYTES = 65536;
const aligned = (address) => Math.ceil(address / 16) * 16;

// Returns detect(grey, width, height), which gives a list of {x, y, width, height, score}.
export async function loadDetector(wasmBytes) {
  const { exports } = (await WebAssembly.instantiate(wasmBytes)).instance;
  const { memory } = exports;

  return function detect(grey, width, height) {
    const image = aligned(exports.__heap_base.value), count = image + 16, pixels = count + 16;
    const workspace = aligned(pixels + grey.length);
    let bytes = exports.detector_workspace_size(width, height), capacity = 256;
    for (;;) {
      const boxes = aligned(workspace + bytes);
      const lacking = boxes + capacity * BOX_BYTES - memory.buffer.byteLength;
      if (lacking > 0) memory.grow(Math.ceil(lacking / PAGE_BYTES));
      new Uint32Array(memory.buffer, image).set([pixels, width, height, width]);
      new Uint8Array(memory.buffer, pixels).set(grey);
      const status = exports.detector_detect(image, 0, workspace, bytes, boxes, capacity, count);
      const [answer] = new Uint32Array(memory.buffer, count, 1);
      if (status === OK) return Array.from({ length: answer }, (_, i) => box(boxes + i * BOX_BYTES));
      if (status === WORKSPACE_TOO_SMALL) bytes = answer;
      else if (status === TOO_MANY_BOXES) capacity = answer;
      else throw new Error("the picture is too large");
    }
  };

  function box(address) {
    const [x, y, width, height] = new Int32Array(memory.buffer, address, 4);
    return { x, y, width, height, score: new Float64Array(memory.buffer, address + 24, 1)[0] };
  }
}

// With the weights that stumpc and OpenCV use.
export function toGrey(rgba) {
  const grey = new Uint8Array(rgba.length / 4);
  for (let i = 0; i < grey.length; i++)
    grey[i] = (9798 * rgba[4 * i] + 19235 * rgba[4 * i + 1] + 3735 * rgba[4 * i + 2] + 16384) >> 15;
  return grey;
}
