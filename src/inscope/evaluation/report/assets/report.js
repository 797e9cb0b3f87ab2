// Only shows, hides and reorders what is on the page already, so users' text is never parsed as HTML.
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

const slider = one("#slide input");
const stops = all("#stops > div");

function showStop() {
  stops.forEach((stop, index) => (stop.hidden = index !== slider.valueAsNumber));
  one("#turned-away").style.width = stops[slider.valueAsNumber].dataset.place;
}
slider.value = stops.findIndex((stop) => !stop.hidden);
slider.addEventListener("input", showStop);
showStop();

const headings = all("#intents thead th");

function sortBy(heading) {
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : heading.cellIndex === 0;
  const sign = ascending ? 1 : -1;
  const rows = all("#intents tbody tr").sort((...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
    if (heading.cellIndex === 0) return sign * a.textContent.localeCompare(b.textContent);
    const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0; // an untested intent goes last either way
  });
  one("#intents tbody").append(...rows);
  headings.forEach((other) => (other.ariaSort = null));
  heading.ariaSort = ascending ? "ascending" : "descending";
}
headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));

const FIRST_PAGE = 25;
const mistakes = all("#mistakes li").map((item) => ({
  item,
  text: [...item.querySelectorAll("q, bdi, i")].map((part) => part.textContent.toLowerCase()).join(" "),
}));
let limit;

function showMistakes(count) {
  limit = count;
  const words = one("#filters input").value.toLowerCase().split(/\s+/);
  const kind = one("#filters select").value;
  let found = 0;
  for (const { item, text } of mistakes) {
    const matches = (!kind || item.className === kind) && words.every((word) => text.includes(word));
    item.hidden = !matches || ++found > limit;
  }
  one("#filters output").textContent = `${found} of ${mistakes.length}`;
  one("#more").hidden = found <= limit;
}
one("#filters").addEventListener("input", () => showMistakes(FIRST_PAGE));
one("#more").addEventListener("click", () => showMistakes(4 * limit));
showMistakes(FIRST_PAGE);
