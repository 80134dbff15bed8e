export interface BoardView {
  pieces: string;
  seat: string;
  lights?: Record<string, string>;
  seen?: Record<string, string>;
  levels?: Record<string, number>;
  last?: string;
  check?: string;
  pending?: string;
  legal?: string[];
}

export const PIECE_NAMES: Record<string, string>;
export function pieceImage(letter: string): HTMLImageElement;

export class Board {
  constructor(slot: Element, label: string, onMove?: (moves: string[]) => unknown);
  element: HTMLElement;
  show(view: BoardView): void;
}
