// The list of findings. Its current row, its focus and the page's selection always agree.

function remarkCard({ kind, title, message, tone }) {
  return element("div", `remark ${kind} ${tone ?? ""}`, element("b", "", title), ...withCode(message));
}

class FindingList {
  #pane = byId("findings");
  #findings = FINDINGS.filter((finding) => finding.entry);
  #links = new Map();
  #current = null; // it stays when the selection moves on, so that `n` goes on from there

  constructor() {
    for (const finding of this.#findings) {
      const where = [baseName(finding.place), finding.entry.name].filter(Boolean).join(" in ");
      const lines = [element("b", "", finding.title), span("quiet", where)];
      const link = linkTo({ entry: finding.entry, remark: finding }, "", ...lines);
      link.tabIndex = this.#links.size ? -1 : 0;
      this.#links.set(finding, link);
      this.#pane.append(link);
    }
    byId("findings-panel").hidden = !this.#findings.length;
  }

  /** Open the finding `step` places after the focused one, or else after the current one. */
  move(step) {
    const focused = this.#findings.find((each) => this.#links.get(each) === document.activeElement);
    const finding = cycle(this.#findings, focused ?? this.#current, step);
    if (!finding) return;
    this.select([finding]);
    page.go({ entry: finding.entry, remark: finding });
  }

  /** Mark one of the remarks at the page's selection, the current finding if it is among them. */
  select(remarks) {
    const finding = remarks.includes(this.#current) ? this.#current : remarks.find((r) => this.#links.has(r));
    this.#links.get(this.#current)?.removeAttribute("aria-current");
    if (!finding) return;
    this.#current = finding;
    const link = this.#links.get(finding);
    link.ariaCurrent = true;
    link.scrollIntoView({ block: "nearest" });
    this.#pane.querySelector("[tabindex='0']").tabIndex = -1;
    link.tabIndex = 0;
    if (this.#pane.contains(document.activeElement)) link.focus();
  }
}
