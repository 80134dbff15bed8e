export type Child = Node | string | null | false;

export function byId(id: string): HTMLElement;
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag, properties?: Partial<HTMLElementTagNameMap[Tag]>, ...children: Child[]
): HTMLElementTagNameMap[Tag];
export function button(label: string, onclick: () => unknown, className?: string): HTMLButtonElement;
export function setText(element: Element, text: string): void;
export function redraw(element: Element, data: unknown, build: () => Child[]): boolean;
export function toast(text: string): void;
export function ask(title: string, options: { value: string; label: Child | Child[]; className?: string }[]): Promise<string>;
export function moveRows(
  game: { moves: string[]; first_half: number }, cell: (san: string, index: number) => Node
): HTMLLIElement[];
