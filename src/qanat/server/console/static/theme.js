// Runs before the first paint, so that a chosen theme never flashes the other.
try {
  if (localStorage.qanatTheme) document.documentElement.dataset.theme = localStorage.qanatTheme;
} catch {
  // Storage is turned off, and the system's theme holds.
}
