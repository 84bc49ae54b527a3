"use strict";

for (const film of document.querySelectorAll(".film")) {
  film.querySelector("input").addEventListener("input", ({ target }) => {
    const frames = film.querySelectorAll("img");
    frames.forEach((frame, n) => (frame.hidden = n !== target.valueAsNumber));
    film.querySelector("output").value = frames[target.valueAsNumber].alt;
  });
}

const zoom = document.getElementById("zoom");
if (zoom) {
  const traces = JSON.parse(document.getElementById("traces").textContent);
  const [select, canvas] = ["select", "canvas"].map((tag) => zoom.querySelector(tag));
  const margin = { left: 64, right: 20, top: 10, bottom: 40 };
  const colours = ["#7b8591", "#d55e00", "#cc79a7"]; // used, held out, spike
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  let trace, low, high, dragFrom;

  function unpacked(text, origin) {
    const packed = new Float32Array(bytes(text).buffer);
    const size = packed.length / origin.length;
    return origin.map((start, n) =>
      Float64Array.from(packed.subarray(n * size, (n + 1) * size), (value) => value + start));
  }

  function choose() {
    const { origin, columns, curve, kinds, ...rest } = traces[select.selectedIndex];
    const [x, y, fit] = unpacked(columns, origin);
    trace = { ...rest, x, y, line: curve ? unpacked(curve, origin.slice(0, 2)) : [x, fit], kinds: bytes(kinds) };
    [low, high] = [x[0], x.at(-1)];
    draw();
  }

  function ticks(from, to, count) {
    const power = 10 ** Math.floor(Math.log10((to - from) / count));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power * count >= to - from);
    const first = Math.ceil(from / step);
    const values = Array.from({ length: count + 1 }, (_, n) => Number(((first + n) * step).toPrecision(12)));
    return values.filter((value) => value <= to);
  }

  function draw(dragTo) {
    const { clientWidth: width, clientHeight: height } = canvas;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const within = (x) => [...x.keys()].filter((n) => x[n] >= low && x[n] <= high);
    const [lineX, lineY] = trace.line;
    const [rows, line] = [within(trace.x), within(lineX)];
    const heights = [...rows.map((n) => trace.y[n]), ...line.map((n) => lineY[n])].filter(Number.isFinite);
    let [bottom, top] = [heights.reduce((a, b) => Math.min(a, b)), heights.reduce((a, b) => Math.max(a, b))];
    const padding = 0.05 * (top - bottom || Math.abs(top) || 1);
    [bottom, top] = [bottom - padding, top + padding];
    const floor = height - margin.bottom;
    const across = (x) => margin.left + ((x - low) / (high - low)) * (width - margin.left - margin.right);
    const up = (y) => floor - ((y - bottom) / (top - bottom)) * (floor - margin.top);

    Object.assign(pen, { font: "12px system-ui", fillStyle: "#59636f", strokeStyle: "#e8ebef", textAlign: "right" });
    for (const y of ticks(bottom, top, 6)) {
      pen.fillText(y, margin.left - 6, up(y) + 4, margin.left - 8);
      pen.strokeRect(margin.left, up(y), width - margin.left - margin.right, 0);
    }
    pen.textAlign = "center";
    for (const x of ticks(low, high, Math.ceil(width / 90))) pen.fillText(x, across(x), floor + 16);
    pen.fillText(trace.along, across((low + high) / 2), height - 4);
    for (const n of rows) {
      const size = rows.length < 1000 || trace.kinds[n] === 2 ? 4 : 1.5;
      pen.fillStyle = colours[trace.kinds[n]];
      pen.fillRect(across(trace.x[n]) - size / 2, up(trace.y[n]) - size / 2, size, size);
    }
    Object.assign(pen, { strokeStyle: "#0072b2", lineWidth: 1.5, fillStyle: "#0072b222" });
    pen.beginPath();
    for (const n of line) pen.lineTo(across(lineX[n]), up(lineY[n]));
    pen.stroke();
    if (dragTo !== undefined) pen.fillRect(across(dragFrom), 0, across(dragTo) - across(dragFrom), floor);
    const [part, whole] = [rows.length, trace.count].map((count) => count.toLocaleString("en"));
    zoom.querySelector("output").value = `Showing ${part} of ${whole} readings.`;
  }

  function place({ offsetX }) {
    const share = (offsetX - margin.left) / (canvas.clientWidth - margin.left - margin.right);
    return low + Math.min(1, Math.max(0, share)) * (high - low);
  }

  function release(event) {
    const [from, to] = [dragFrom, place(event)].sort((a, b) => a - b);
    const wide = event.type === "pointerup" && to - from > (high - low) / 200;
    if (wide && trace.x.filter((x) => x >= from && x <= to).length > 1) [low, high] = [from, to];
    dragFrom = undefined;
    draw();
  }

  canvas.onpointerdown = (event) => {
    dragFrom = place(event);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => void (dragFrom === undefined || draw(place(event)));
  canvas.onpointerup = canvas.onpointercancel = release;
  select.onchange = zoom.querySelector("button").onclick = choose;
  addEventListener("resize", () => draw());
  for (const { name } of traces) select.add(new Option(name));
  select.selectedIndex = traces.reduce((best, own, n) => (own.signal > traces[best].signal ? n : best), 0);
  zoom.hidden = false;
  choose();
}
