// Calls the C API of detector.h, built as WebAssembly. It runs in browsers and in Node.

const OK = 0, WORKSPACE_TOO_SMALL = 2, TOO_MANY_BOXES = 3, NEEDS_COLOUR = 4;
const FORMAT_GREY = 0, FORMAT_RGBA = 3, OWN_ANGLES = -1;
const FRAME_BYTES = 48, PAGE_BYTES = 65536;
const aligned = (address) => Math.ceil(address / 16) * 16;

// Returns detect(pixels, width, height), which gives a list of {x, y, width, height, score}.
// The pixels are RGBA, as a canvas has them, or grey.
export async function loadDetector(wasmBytes) {
  const { exports } = (await WebAssembly.instantiate(wasmBytes)).instance;
  const { memory } = exports;
  const objectBytes = exports.object_bytes();

  return function detect(picture, width, height) {
    const stride = picture.length / height;
    if (stride !== width && stride !== 4 * width) throw new Error("the pixels must be RGBA or grey");
    const format = stride === width ? FORMAT_GREY : FORMAT_RGBA;
    const frame = aligned(exports.__heap_base.value), count = frame + FRAME_BYTES, pixels = count + 16;
    const workspace = aligned(pixels + picture.length);
    let bytes = exports.detector_find_bytes(width, height, OWN_ANGLES) >>> 0, capacity = 256;
    for (;;) {
      const objects = aligned(workspace + bytes);
      const lacking = objects + capacity * objectBytes - memory.buffer.byteLength;
      if (lacking > 0) memory.grow(Math.ceil(lacking / PAGE_BYTES));
      new Uint32Array(memory.buffer, frame).set([format, width, height, pixels, 0, 0, stride, 0, 0, 0]);
      new Uint8Array(memory.buffer, pixels).set(picture);
      const status = exports.detector_find(frame, 0, OWN_ANGLES, workspace, bytes, objects, capacity, count);
      const [answer] = new Uint32Array(memory.buffer, count, 1);
      if (status === OK) return Array.from({ length: answer }, (_, i) => box(objects + i * objectBytes));
      if (status === WORKSPACE_TOO_SMALL) bytes = answer;
      else if (status === TOO_MANY_BOXES) capacity = answer;
      else if (status === NEEDS_COLOUR) throw new Error("the pixels are grey, but the model needs colour");
      else throw new Error("the picture is too large");
    }
  };

  // An object starts with its box.
  function box(address) {
    const [x, y, width, height] = new Int32Array(memory.buffer, address, 4);
    return { x, y, width, height, score: new Float64Array(memory.buffer, address + 24, 1)[0] };
  }
}
