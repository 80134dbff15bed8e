// What the daemon pushes. docs/api.md describes each field.
import type { BoardView } from "./board.js";

export type Color = "white" | "black";

export interface GameAction {
  action: string;
  label: string;
  ends: boolean;
  color?: Color;
}

export interface Game {
  id: string;
  white: string;
  black: string;
  moves: string[];
  first_half: number;
  last: string;
  result: string | null;
  verdict: string | null;
  clocks: { white: number; black: number; running: Color | null; grace_ms: number } | null;
  offers: { draw?: "yours" | "theirs"; takeback?: "yours" | "theirs" };
  actions: GameAction[];
}

export interface Link {
  up: boolean;
  text: string;
}

export interface Table extends BoardView {
  seat: Color;
  game: Game | null;
  legal: string[];
  held: { uci: string; san: string; hold_ms: number | null; left_ms: number | null } | null;
  choices: { uci: string; san: string }[];
  headline: string;
  words: string;
  board: Link | null;
  link: Link | null;
  study: import("./study-panel.js").Study | null;
  invite: string;
  invite_note: string;
  aside: boolean;
  set_up_by_kinds: boolean;
  chats: boolean;
}

export interface LogLine {
  who: string;
  text: string;
  own: boolean;
  at: number;
}

export interface State {
  table: Table;
  on_table: string;
  busy: boolean;
  rematch: boolean;
  next: boolean;
  recording: boolean;
  last_recorded: { id: string; verdict: string } | null;
  problem: string;
  boards: string[];
  tappable: boolean;
  on_screen: boolean;
  can_switch: boolean;
  challenges: { id: string; text: string }[];
  invitations: { invitation: string; text: string; on_table: boolean }[];
  deadlines: { id: string; text: string }[];
  revision: number;
  log: LogLine[];
}

export interface Options {
  name: string;
  friends: { id: string; name: string }[];
  relay_terms: string;
  relay_login: boolean;
  public_relays: boolean;
  lichess: string | null;
  lichess_problem: string;
}
