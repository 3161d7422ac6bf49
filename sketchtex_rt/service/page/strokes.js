// The geometry of strokes. A stroke is a list of [x, y] points.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** Points from `from` to `to`, at most `step` apart, without `from` itself. */
export function between(from, to, step) {
  const count = Math.max(1, Math.ceil(distance(from, to) / step));
  return Array.from({ length: count }, (_, i) => from.map((a, axis) => a + ((to[axis] - a) * (i + 1)) / count));
}

/** Cuts a disc out of strokes whose points lie close together. Untouched strokes come back as they are. */
export function erase(strokes, centre, radius) {
  const inside = (point) => distance(point, centre) < radius;
  if (!strokes.some((stroke) => stroke.some(inside))) return strokes;
  return strokes.flatMap((stroke) => {
    if (!stroke.some(inside)) return [stroke];
    const pieces = [[]];
    for (const point of stroke) inside(point) ? pieces.push([]) : pieces.at(-1).push(point);
    return pieces.filter((piece) => piece.length > 1);
  });
}

/** Through the midpoints, which takes the steps out of a mouse's path. */
export function pathOf(stroke) {
  const path = new Path2D();
  path.moveTo(...stroke[0]);
  for (let i = 1; i + 1 < stroke.length; i++) {
    const [[x, y], [nextX, nextY]] = [stroke[i], stroke[i + 1]];
    path.quadraticCurveTo(x, y, (x + nextX) / 2, (y + nextY) / 2);
  }
  path.lineTo(stroke.at(-1)[0] + 0.01, stroke.at(-1)[1]);
  return path;
}
