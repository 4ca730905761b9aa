// The server renders each view. This sends it keys and clicks, and runs the class picker.
const $ = (query) => document.querySelector(query);
const [view, problem, picker] = [$("#view"), $("#problem"), $("dialog")];
const [field, list] = [$("dialog input"), $("#options")];
const MOST_OPTIONS = 100;
const STOPPED = "The review has stopped. Run gabriq review again, and go on in the page that it opens.";
let isBusy = false;
let showsMore = false;

// One request at a time: a key that is pressed meanwhile is not about a row on show.
async function ask(path, message, use) {
  if (isBusy) return;
  view.ariaBusy = isBusy = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const options = message && { method: "POST", headers, body: JSON.stringify(message) };
    const response = await fetch(path, options).catch(() => null);
    if (!response || response.status === 403) throw new Error(STOPPED);
    if (response.status === 409) throw new Error(`${message ? "Not saved: " : ""}${await response.text()}`);
    if (!response.ok) throw new Error(`${response.statusText}. The terminal may say why.`);
    use(await response.text());
    problem.hidden = true;
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
    $(".pressed")?.classList.remove("pressed");
  } finally {
    view.ariaBusy = isBusy = false;
  }
}

function show(html) {
  const focused = document.activeElement.getAttribute("aria-keyshortcuts");
  showsMore = $(".more")?.open ?? showsMore;
  view.innerHTML = html; // The server has escaped every cell.
  $(".more")?.toggleAttribute("open", showsMore);
  buttonOf(focused)?.focus({ preventScroll: true });
  $("#spoken").textContent = [$("#last"), $("h1"), $(".pair")].map((part) => part?.innerText).join(". ");
  scrollTo(0, 0);
}

function buttonOf(key) {
  return [...view.querySelectorAll("button")].find((one) => key && one.getAttribute("aria-keyshortcuts") === key);
}

view.onclick = (event) => {
  const button = event.target.closest("button[data-action]");
  // The second click of a double click would answer the next row unseen.
  if (!button || isBusy || event.detail > 1) return;
  const { action, row, label } = button.dataset;
  if (action === "pick") return pick(Number(row));
  button.classList.add("pressed");
  ask("act", { action, row: Number(row), label: label && JSON.parse(label) }, show);
};

document.onkeydown = (event) => {
  if (picker.open || event.ctrlKey || event.metaKey || event.altKey) return;
  // Where the layout has no Latin letters, or digits only with Shift, a key's place counts.
  const key = /^[a-z0-9]$/i.test(event.key) ? event.key.toUpperCase() : event.code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const button = buttonOf(key);
  const pressesButton = event.key === "Enter" && event.target.matches("button");
  if (button || (event.repeat && pressesButton)) event.preventDefault();
  if (!event.repeat) button?.click();
};

function pick(row) {
  let classes = null;
  let labels = [];
  let chosen = 0;
  const answer = (label) => {
    picker.close();
    ask("act", { action: "label", row, label }, show);
  };
  const select = (at) => {
    chosen = (at + labels.length) % labels.length || 0;
    [...list.children].forEach((item, place) => (item.ariaSelected = place === chosen));
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
    field.setAttribute("aria-activedescendant", `option-${chosen}`);
  };
  const filter = () => {
    if (!classes) return;
    const typed = field.value.trim();
    const folded = typed.toLowerCase();
    const rank = (name) => (name === typed) + (name.toLowerCase() === folded) + name.toLowerCase().startsWith(folded);
    const known = classes.filter((name) => name.toLowerCase().includes(folded));
    labels = known.sort((a, b) => rank(b) - rank(a)).slice(0, MOST_OPTIONS);
    const names = [...labels];
    if (typed && labels[0]?.toLowerCase() !== folded) {
      labels.push(typed);
      names.push(`New class: ${typed}`);
    }
    const item = (name, at) => {
      const properties = { textContent: name, id: `option-${at}`, role: "option", onclick: () => answer(labels[at]) };
      return Object.assign(document.createElement("li"), properties);
    };
    list.replaceChildren(...names.map(item));
    select(0);
  };
  field.oninput = filter;
  field.onkeydown = (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (event.key !== "Enter") select(chosen + (event.key === "ArrowDown" ? 1 : -1));
    else if (labels.length) answer(labels[chosen]);
  };
  // It opens before the classes arrive, or the first letters would act as keys.
  field.value = "";
  list.replaceChildren();
  picker.showModal();
  ask("classes", undefined, (text) => {
    classes = JSON.parse(text);
    filter();
  }).then(() => classes || picker.close());
}

ask("view", undefined, show);
