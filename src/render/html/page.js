// Lays out the report.
const report = JSON.parse(document.getElementById("report").textContent);
const MOST_FINDINGS = 100;
const FIRST_ROWS = 20;
const MORE_ROWS = 200;

const basename = (path) => path.slice(path.lastIndexOf("/") + 1);
function place(site) {
  if (!site) return "";
  return site.file ? `${basename(site.file)}:${site.line}` : `${basename(site.module)}+0x${site.offset.toString(16)}`;
}
// A kernel's namespaces would fill the column before its name began.
const describe = (row) =>
  row.description === "set-up" ? row.api : row.description.replace(/^void |\(anonymous namespace\)::|\b\w+::/g, "");
const processName = (rank, pid) => (rank === null ? `process ${pid}` : `rank ${rank}`);
const section = (id, title, about, ...content) =>
  html("section", { id }, html("h2", {}, title), about && html("p", { class: "soft" }, about), html("div", { class: "card" }, ...content));

function header() {
  const [first] = report.processes;
  const count = report.processes.length;
  const gpu = report.processes.find((process) => process.gpu)?.gpu;
  const facts = [time(report.wall_seconds), count > 1 && `${count} processes`, gpu, `recorded ${new Date(first.start_epoch_seconds * 1e3).toLocaleString()}`];
  const incomplete = report.processes.filter((process) => !process.complete).length;
  const lost = report.processes.reduce((sum, process) => sum + process.lost_events, 0);
  const slowest = report.slowest_process;
  const warnings = [
    report.filters.length > 0 && `Only part is shown: ${report.filters.join(" ")}`,
    ...report.warnings,
    incomplete && `${incomplete} of ${count} processes did not reach a normal exit.`,
    lost && `${whole(lost)} calls could not be recorded.`,
    ...report.processes.flatMap((p) => p.unfinished.map((call) => `${call.api} had not returned in process ${p.pid}.`)).slice(0, 5),
  ];
  return html("header", {},
    html("h1", {}, first.command),
    html("p", { class: "soft" }, facts.filter(Boolean).join(" \u00b7 ")),
    slowest && html("p", {}, `The slowest is ${processName(slowest.rank, slowest.pid)}, with ` +
      `${time(slowest.seconds)} against a typical ${time(slowest.typical_seconds)}: ${slowest.reason}.`),
    warnings.filter(Boolean).map((text) => html("p", { class: "warning" }, text)));
}

function spreadOf({ processes, ranks, saving_spread: spread }) {
  const worst = processName(ranks[0], processes[0]);
  if (processes.length === 1) return `Only in ${worst}.`;
  const range = spread.max > 0 ? `, from ${time(spread.min)} to ${time(spread.max)}; ${worst}, the worst, is shown` : "";
  return `In ${processes.length} of ${report.processes.length} processes${range}.`;
}

function findingCard(finding, index) {
  const cold = finding.kind === "cold-start";
  const { site } = finding;
  return html("details", { class: `card finding${cold ? " cold" : ""}`, ...(index < 2 || !cold ? { open: "" } : {}) },
    html("summary", {},
      finding.saving_seconds > 0 && html("span", { class: "worth" }, `${cold ? "costs" : "saves about"} ${time(finding.saving_seconds)}`),
      html("h3", {}, finding.title), html("span", { class: "kind" }, finding.kind),
      html("span", { class: "where soft" }, place(site))),
    site && html("pre", { title: site.file ?? site.module },
      html("span", { class: "soft" }, `${place(site)}${finding.range ? ` [${finding.range}]` : ""}  `), finding.code ?? (site.function ? `in ${site.function}` : "")),
    html("p", {}, finding.evidence),
    report.processes.length > 1 && html("p", { class: "soft" }, spreadOf(finding)),
    finding.overlaps.length > 0 && html("p", { class: "soft" }, `Some of these seconds are also those of ${finding.overlaps.join(" and ")}.`),
    html("p", { class: "fix" }, html("b", {}, "Fix: "), finding.fix),
    finding.timing && html("p", { class: "soft" }, html("b", {}, "Timing: "), finding.timing));
}

// columns: [heading, value of a row, format]. A column with a format holds numbers.
function table(id, title, rows, columns) {
  if (!rows.length) return null;
  const data = rows.map((row) => columns.map(([, value]) => value(row)));
  const searchable = new Map(data.map((cells) => [cells, cells.filter((cell) => typeof cell === "string").join(" ").toLowerCase()]));
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}` });
  const body = html("tbody", {});
  const count = html("span", { class: "soft" });
  const more = html("button", { class: "more" }, "Show more");
  let shown = FIRST_ROWS;
  const draw = () => {
    const wanted = filter.value.toLowerCase();
    const matching = data.filter((cells) => searchable.get(cells).includes(wanted));
    count.textContent = ` ${whole(Math.min(matching.length, shown))} of ${whole(matching.length)} rows`;
    more.hidden = matching.length <= shown;
    body.replaceChildren(...matching.slice(0, shown).map((cells) => html("tr", {}, cells.map((cell, i) =>
      columns[i][2] ? html("td", { class: "number" }, columns[i][2](cell)) : html("td", { title: cell }, cell)))));
  };
  const headings = columns.map(([name, , format], i) => {
    const heading = html("th", format ? { class: "number" } : {}, html("button", {}, name));
    heading.onclick = () => {
      const was = heading.getAttribute("aria-sort");
      const down = was ? was === "ascending" : Boolean(format);
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", down ? "descending" : "ascending");
      data.sort((a, b) => (down ? -1 : 1) * (format ? (a[i] ?? -1) - (b[i] ?? -1) : a[i].localeCompare(b[i])));
      draw();
    };
    return heading;
  });
  filter.oninput = draw;
  more.onclick = () => {
    shown += MORE_ROWS;
    draw();
  };
  draw();
  return section(id, title, "", filter, count,
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)), more);
}

// Parts too thin to see are drawn as one.
function startup() {
  const detail = report.startup_detail;
  const loads = detail.slowest_loads.slice(0, 4).map((load) => `${basename(load.path)} ${time(load.seconds)}`);
  const parts = Object.entries(report.startup);
  const thin = parts.filter(([, seconds]) => seconds < detail.seconds / 200);
  const rest = [`${thin.length} lesser parts`, thin.reduce((sum, [, seconds]) => sum + seconds, 0)];
  const about = [
    report.processes.length > 1 && `Of process ${detail.pid}, which starts slowest.`,
    "Each bar is the sum of one cause.",
    loads.length > 0 && `The host's slowest library loads: ${loads.join(", ")}.`,
  ];
  return report.calls.length > 0 && detail.seconds > 0 &&
    section("startup", `Start-up: ${time(detail.seconds)} to the steady state`, about.filter(Boolean).join(" "),
      waterfall(thin.length > 1 ? [...parts.filter((part) => !thin.includes(part)), rest] : parts));
}

function firstAgainstWarm() {
  const rows = report.configurations.filter((row) => row.penalty_seconds > 0).slice(0, 15).map((row) => {
    const cold = Math.max(row.first_seconds, row.penalty_seconds);
    const alone = row.first_seconds < cold / 2 ? { base: row.first_seconds, shade: "host" } : { base: null };
    return { label: describe(row), cold, ...(row.warm_seconds === null ? alone : { base: row.warm_seconds, shade: "good" }) };
  });
  const entries = [["first use, with its set-up", "cold"], ["warm median", "good"], ["its only call, without the set-up", "host"]];
  return rows.length > 0 && section("first-warm", "First use against warm calls",
    "The largest penalties. A warm asynchronous call is only its queueing.",
    legend(entries, [{ shade: "cold" }, ...rows]), dumbbells(rows));
}

function coldEvents() {
  const points = report.cold_events.map((event) => ({
    x: event.start_seconds, y: event.seconds, shade: event.kind === "cold-start" ? "cold" : "warm",
    tip: `${time(event.seconds)} ${event.cause}: ${shorten(describe(event), 100)}\n${place(event.site)} ${event.range ?? ""}` }));
  const x = linearScale(Math.max(report.wall_seconds, 1e-3, ...points.map((point) => point.x)), 80, WIDTH - 30);
  const warm = Math.max(...report.processes.map((process) => process.warmup_end_seconds ?? 0));
  const mark = warm > 0 && svg("g", { transform: `translate(${x(warm)})` },
    svg("line", { y1: 4, y2: 198, stroke: colour("good"), "stroke-dasharray": "4 3" }),
    svg("text", { x: -6, y: 24, "text-anchor": "end" }, report.processes.length > 1 ? "last warm-up ends" : "warm-up ends"));
  return points.length > 0 && section("cold-events", "Cold events along the run", "When each began, and how long it took.",
    legend([["paid once", "cold"], ["keeps coming back", "warm"]], points), scatter("Cold events", points, x, time, time, [], mark));
}

// The axes always reach from a few bytes to the speed of a bus, so that a lone dot says where it stands.
function bandwidth() {
  const shades = { pageable: "warm", pinned: "good", managed: "third", unknown: "host" };
  const rows = report.transfer_sizes.filter((row) => row.direction !== "device-to-device" && row.seconds > 0 && row.bytes > 0);
  const points = rows.map((row) => ({
    x: row.bytes / row.calls, y: row.bytes / row.seconds, shade: shades[row.memory] ?? "host", r: 4 + 1.5 * Math.log10(row.calls),
    tip: `${whole(row.calls)} copies, ${row.direction}, ${row.memory}: ${rate(row.bytes / row.seconds)}` }));
  const x = logScale([10, 1e9, ...points.map((point) => point.x)], 80, WIDTH - 30);
  return points.length > 0 && section("bandwidth", "Transfer size against bandwidth",
    "As the host sees it, so a copy that no one waits for seems faster than the bus. A larger dot is more copies.",
    legend(Object.entries(shades), points), scatter("Bandwidth by size", points, x, bytes, rate, [1e6, 1e11]));
}

function findings() {
  const left = report.findings.length - MOST_FINDINGS;
  return html("section", { id: "findings" },
    html("h2", {}, report.findings.length ? "Findings" : "No findings"),
    report.findings.slice(0, MOST_FINDINGS).map(findingCard),
    left > 0 && html("p", { class: "soft" }, `And ${whole(left)} lesser ones, which coldspot report --all prints.`));
}

const field = (name) => (row) => row[name];
const where = ["Where", (row) => place(row.site)];
document.title = `coldspot: ${report.processes[0].command}`;
fill(document.querySelector("main"), {}, [
  header(),
  findings(),
  report.notes.length > 0 && section("notes", "Notes", "", report.notes.map((note) => html("p", {}, note.site && `${place(note.site)}: `, note.text))),
  startup(), firstAgainstWarm(), coldEvents(), bandwidth(),
  table("configurations", "Configurations", report.configurations, [["Configuration", describe], ["API", field("api")], ["Calls", field("calls"), whole],
    ["Penalty", field("penalty_seconds"), time], ["First", field("first_seconds"), time], ["Warm", field("warm_seconds"), time], where]),
  table("calls", "Calls", report.calls, [["API", field("api")], ["Library", field("library")], ["Calls", field("calls"), whole],
    ["Failed", field("failed"), whole], ["Time", field("seconds"), time]]),
  table("transfers", "Transfers", report.transfers, [where, ["Direction", field("direction")], ["Memory", field("memory")], ["Copies", field("calls"), whole],
    ["Bytes", field("bytes"), bytes], ["Time", field("seconds"), time], ["Latency", field("latency_seconds"), time], ["Waiting", field("waiting_seconds"), time]]),
  report.processes.length > 1 && table("processes", "Processes", report.processes, [["Host", (row) => row.host ?? ""], ["Rank", field("rank"), whole],
    ["Pid", field("pid"), String], ["Start-up", field("startup_seconds"), time], ["Steady", field("steady_seconds"), time],
    ["Cold", field("cold_seconds"), time], ["Command", field("command")]]),
]);
