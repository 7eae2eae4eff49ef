const button = document.getElementById("copy");

button?.addEventListener("click", async () => {
  const secret = document.getElementById("secret");
  getSelection().selectAllChildren(secret);
  try {
    await navigator.clipboard.writeText(secret.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C"; // a site without HTTPS has no clipboard
  }
});
