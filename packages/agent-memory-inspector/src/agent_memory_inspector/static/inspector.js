// Comforts only: every page works without this file.
"use strict";

const local = new Intl.DateTimeFormat(document.documentElement.lang, {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});
for (const time of document.querySelectorAll("time")) {
  time.title = time.dateTime;
  time.textContent = local.format(new Date(time.dateTime));
}

// "Saved." is not to come back with a reload.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  address.searchParams.delete("repeated");
  history.replaceState(null, "", address);
}

// A search leads to a message, in which the phrase may stand far down.
addEventListener("load", () => {
  document.querySelector(":target mark, pre mark")?.scrollIntoView({ block: "center" });
});

// A double click sends a form once, so that the page tells what the first click did.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.timeStamp - sentAt < 1000) event.preventDefault();
  else sentAt = event.timeStamp;
});

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
    search.select();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    if (event.target.matches("textarea")) event.target.form.requestSubmit();
  }
});
