// A classic script, so that the chosen theme is in place before the first paint.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

document.addEventListener("click", (event) => {
  if (!event.target.closest("#theme")) return;
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
});
