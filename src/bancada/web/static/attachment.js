// A case's file: an image or a PDF in the page, and a link to any kind.

import { fill, h, icon } from "../shared/dom.js";
import { t } from "../shared/words.js";
import { probe } from "./api.js";

export function attachment(name, address) {
  if (!name) return null;
  const link = h("a.file", { href: address, target: "_blank" }, icon("file"), name);
  const node = h("div.attachment", link);
  const preview = () => {
    if (/\.(png|jpe?g|gif|webp)$/i.test(name)) return h("img", { src: address, alt: t("app.the_case_s_image") });
    const viewable = /\.pdf$/i.test(name) && navigator.pdfViewerEnabled;
    return viewable && h("iframe", { src: `${address}#navpanes=0&view=FitH`, title: name });
  };
  probe(address).then(
    () => fill(node, link, preview()),
    (error) => fill(node, h("p.file", icon("file"), name), h("p.warn", error.message)),
  );
  return node;
}
