// The list of apps is of one device, and the form chooses several.
document.addEventListener("htmx:configRequest", ({ detail: { parameters, elt } }) => {
  if (elt.id === "apps") parameters.device = document.querySelector("#devices :checked")?.value ?? "";
});
