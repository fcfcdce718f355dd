// Links between pages. One that leads nowhere stays in its place, so that the focus does too.

import { html } from "../dom.js";
import { here, link } from "../place.js";

export const pageLink = (text, isPossible, changes) =>
  html("a", { href: link(isPossible ? changes : {}), "data-key": text, "aria-disabled": !isPossible && "true" }, text);

export const isPartial = (page) => here().after !== undefined || page.next_after !== null;

export const studentPages = (page) =>
  isPartial(page) && !here().find
    ? [
        pageLink("First students", here().after !== undefined, { after: null }),
        pageLink("Next students", page.next_after !== null, { after: page.next_after }),
      ]
    : [];
