// The panel in which a case opens. A modal dialog keeps the focus inside, and closes on Escape.

import { fill, h, icon, shortcut } from "./dom.js";
import { t } from "./words.js";

// `step(-1 or 1)` moves to a neighbouring case.
export function makeSheet({ step, closed }) {
  const title = h("h2", { id: "sheet-title" });
  const place = h("span.muted");
  const body = h("div.sheet-body", { tabindex: -1 });
  const button = (shape, label, onclick) =>
    h("button.square", { "aria-label": label, title: label, onclick }, icon(shape));
  const onkeydown = (event) => {
    const by = { j: 1, ArrowRight: 1, k: -1, ArrowLeft: -1 }[shortcut(event)];
    if (by) step(by);
  };
  const node = h(
    "dialog.sheet",
    {
      "aria-labelledby": "sheet-title",
      onkeydown,
      onclose: closed,
      onmousedown: (e) => e.target === node && node.close(),
    },
    h(
      "header",
      title,
      place,
      button("left", t("page.previous_case"), () => step(-1)),
      button("right", t("page.next_case"), () => step(1)),
      button("cross", t("page.close"), () => node.close()),
    ),
    body,
  );

  function show(heading, position, content) {
    fill(title, heading);
    fill(place, position);
    fill(body, content);
    if (!node.open) node.showModal();
    body.scrollTop = 0;
    body.focus();
  }

  return { node, show };
}
