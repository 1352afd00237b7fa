import { loadDetector } from "./detector.mjs";

const chooser = document.querySelector("input");
const status = document.querySelector("output");
const canvas = document.querySelector("canvas");
const context = canvas.getContext("2d", { willReadFrequently: true });
const detector = fetch("detector.wasm").then((response) => response.arrayBuffer()).then(loadDetector);

async function show(file) {
  const [detect, picture] = await Promise.all([detector, createImageBitmap(file)]);
  const { width, height } = picture;
  Object.assign(canvas, { width, height, hidden: false });
  context.drawImage(picture, 0, 0);
  const pixels = context.getImageData(0, 0, width, height).data;
  const start = performance.now();
  const boxes = detect(pixels, width, height);
  const time = Math.round(performance.now() - start);
  context.strokeStyle = "#19e36b";
  context.lineWidth = Math.max(2, width / 400);
  for (const box of boxes) context.strokeRect(box.x, box.y, box.width, box.height);
  status.value = `Found ${boxes.length} in ${width} × ${height} pixels, in ${time} ms.`;
}

chooser.addEventListener("change", () => {
  const [file] = chooser.files;
  if (file)
    show(file).catch((error) => {
      canvas.hidden = true;
      status.value = `${file.name}: ${error.message}`;
    });
});
