// One entry in the browser's history for each click or key press. Streamlit adds one for every change of the
// URL, also when a page only completes its own address, and Back would then lead straight forward again.
if (!window.lensHistory) {
  const state = (window.lensHistory = { acted: false });
  const push = history.pushState.bind(history);
  for (const type of ["pointerdown", "keydown", "drop"]) addEventListener(type, () => (state.acted = true), true);
  addEventListener(
    "popstate",
    () => {
      state.acted = false;
      // The server would take a missing folder for one that the navigation bar dropped, and put it back.
      const address = new URL(location);
      if (address.searchParams.has("folder")) return;
      address.searchParams.set("folder", "launch");
      history.replaceState(history.state, "", address);
    },
    true,
  );
  history.pushState = (...entry) => {
    if (state.acted) push(...entry);
    else history.replaceState(...entry);
    state.acted = false;
  };
}
