// The two kinds of plot, as SVG.

const WIDTH = 480;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

const frame = (label, height, parts) =>
  shape("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, ...parts);

/** One dot for each value, in order. `ticks` are evenly spaced once `scale` is applied. */
export function dots(label, series, ticks, scale, ends) {
  const [left, right, top, bottom] = [48, WIDTH - 6, 8, 150];
  const [low, high] = [scale(ticks[0][0]), scale(ticks.at(-1)[0])];
  const y = (value) => bottom - (bottom - top) * Math.max(0, (scale(value) - low) / (high - low));
  const parts = ticks.flatMap(([value, name]) => [
    shape("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, name),
  ]);
  for (const [colour, values] of Object.entries(series)) {
    values.forEach((value, index) => {
      if (value !== null) {
        const cx = left + ((right - left) * (index + 0.5)) / values.length;
        parts.push(shape("circle", { cx, cy: y(value), r: 2, class: colour, opacity: 0.75 }));
      }
    });
  }
  parts.push(
    shape("text", { x: left, y: bottom + 17 }, ends[0]),
    shape("text", { x: right, y: bottom + 17, "text-anchor": "end" }, ends[1]),
  );
  return frame(label, bottom + 22, parts);
}

/** Each row is a name, a share from 0 to 1 and a caption. */
export function bars(label, rows) {
  const [left, length] = [86, 240];
  const parts = rows.flatMap(([name, share, caption], index) => {
    const bar = { x: left, y: 24 * index + 5, height: 14, rx: 3 };
    return [
      shape("text", { x: 0, y: bar.y + 11 }, name),
      shape("rect", { ...bar, width: length, class: "track" }),
      shape("rect", { ...bar, width: length * Math.min(share, 1), class: "first" }),
      shape("text", { x: left + length + 8, y: bar.y + 11 }, caption),
    ];
  });
  return frame(label, 24 * rows.length, parts);
}
