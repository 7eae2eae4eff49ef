document.getElementById("copy-steps")?.addEventListener("click", async ({ target }) => {
  const steps = document.getElementById("steps");
  try {
    await navigator.clipboard.writeText(steps.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(steps); // a site without HTTPS has no clipboard
    target.textContent = "Press Ctrl+C";
  }
});
