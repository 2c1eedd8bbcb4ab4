/** From top to bottom. In fullscreen the first two scroll, and the rest stay in place. */
export const SLOTS = ["header", "transcript", "pending", "aboveEditor", "editor", "belowEditor", "footer"] as const;
