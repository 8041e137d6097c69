// The ratings that a domain takes. A scale is an ascending list of them, and is empty where items are not rated.

export const STARS = 5;
const tidy = (number) => Number(number.toPrecision(6));

export function scaleOf({ feedback, scale, step }) {
  if (feedback !== "ratings") return [];
  let [low, high] = scale;
  if (low === high) return [low];
  if (!step) {
    // Any number will do, so offer round ones.
    step = 10 ** Math.floor(Math.log10((high - low) / 10));
    low = Math.ceil(tidy(low / step)) * step;
  }
  const count = Math.floor(tidy((high - low) / step)) + 1;
  return Array.from({ length: count }, (_, place) => Number((low + place * step).toFixed(6)));
}

const nearest = (scale, wanted) =>
  scale.reduce((best, rating) => (Math.abs(rating - wanted) <= Math.abs(best - wanted) ? rating : best));

/** What each star stands for: 1 to 5 on a scale of 0.5 to 5, and 2, 4... on one of 0 to 10. */
export function starsOf(scale) {
  if (scale.length <= STARS) return scale;
  const [low, high] = [scale[0], scale.at(-1)];
  const first = low >= 0 && low < (1.5 * high) / STARS && high % STARS === 0 ? high / STARS : low;
  return Array.from({ length: STARS }, (_, star) => nearest(scale, first + ((high - first) * star) / (STARS - 1)));
}

/** A rating on another scale: as it is if the top has not moved, and otherwise as far along it. */
export function converted(rating, from, to) {
  if (from.at(-1) === to.at(-1) && to.includes(rating)) return rating;
  const share = from.length > 1 ? (rating - from[0]) / (from.at(-1) - from[0]) : 1;
  return nearest(to, to[0] + share * (to.at(-1) - to[0]));
}
