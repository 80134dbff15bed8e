export function announce(game: import("./state.js").Game | null): void;
