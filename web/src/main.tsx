import { get, isReport, takeToken } from "./api";
import { bundleView } from "./bundle";
import { conversationView } from "./conversation";
import { fill, h, Region } from "./dom";
import { onKey } from "./keys";
import { listView } from "./list";
import { runsView, runView } from "./runs";
import type { About, View } from "./types";
import { Trouble } from "./widgets";

const pollMilliseconds = 1000;

const main = (<main />) as HTMLElement;
const trouble = new Region();
let about: About | undefined;
let current: { key: string; view: View } | undefined;

function open([section = "", name = "", part = ""]: string[]): View {
  if (section === "c")
    return part === "bundle" ? bundleView(`conversations/${name}`, `#c/${name}`) : conversationView(name);
  if (section !== "runs") return listView();
  if (name === "") return runsView();
  return part === "bundle" ? bundleView(`runs/${name}`, `#runs/${name}`) : runView(name);
}

async function draw(): Promise<void> {
  if (takeToken()) about = undefined;
  about ??= await get<About>("about");
  const steps = (location.hash.slice(1) || about.start).split("/");
  const key = [steps[0], steps[1], steps[2] === "bundle"].join();
  if (current?.key !== key) {
    current = { key, view: open(steps) };
    fill(main, [about.notice && <p class="notice">{about.notice}</p>, current.view.root]);
    scrollTo(0, 0);
  }
  await current.view.refresh(steps.slice(2));
}

async function refresh(): Promise<void> {
  try {
    await draw();
    trouble.show("", () => null);
  } catch (cause) {
    trouble.show(String(cause), () => <Trouble cause={cause} />);
  }
}

async function poll(): Promise<void> {
  if (about?.live && !document.hidden) await refresh();
  setTimeout(() => void poll(), pollMilliseconds);
}

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

const savedTheme = isReport ? null : localStorage.getItem("theme");
if (savedTheme) document.documentElement.dataset.theme = savedTheme;
document.body.append(
  <header>
    <a class="brand" href="#">
      tooltrace
    </a>
    {!isReport && [<a href="#list">Conversations</a>, <a href="#runs">Runs</a>]}
    <span class="faint keys">
      <kbd>j</kbd> <kbd>k</kbd> next, previous &ensp; <kbd>f</kbd> first loss
    </span>
    <button type="button" onclick={switchTheme}>
      Light or dark
    </button>
  </header>,
  trouble.element,
  main,
);
addEventListener("hashchange", () => void refresh());
addEventListener("keydown", onKey);
void refresh().then(() => setTimeout(() => void poll(), pollMilliseconds));
