// The list of files, folders and symbols that `@` opens.

import type { Choice } from "../src/protocol";
import { element, host } from "./page";

const TYPED = /(?<![\w@`])@([^\s@"]{0,200})$/;

export class Picker {
  private choices: Choice[] = [];
  private active = 0;
  /** What follows the `@` before the caret, while the list is wanted. */
  private typed?: string;

  constructor(
    private readonly input: HTMLTextAreaElement,
    private readonly list: HTMLElement,
  ) {
    input.addEventListener("input", () => this.ask());
    input.addEventListener("blur", () => this.close());
    input.addEventListener("click", () => this.close());
  }

  /** An answer to an earlier key is dropped. */
  offer(typed: string, choices: Choice[]): void {
    if (typed === this.typed) {
      this.show(choices, 0);
    }
  }

  /** Whether the key was the list's. */
  takes({ key }: KeyboardEvent): boolean {
    const { choices, active } = this;
    const choice = choices[active];
    if (!choice) {
      return false;
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      const step = key === "ArrowDown" ? 1 : choices.length - 1;
      this.show(choices, (active + step) % choices.length);
    } else if (key === "Enter" || key === "Tab") {
      this.accept(choice);
    } else if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) {
      this.close();
      return key === "Escape";
    } else {
      return false;
    }
    return true;
  }

  close(): void {
    this.typed = undefined;
    this.show([], 0);
  }

  private ask(): void {
    this.typed = TYPED.exec(this.input.value.slice(0, this.input.selectionStart))?.[1];
    if (this.typed === undefined) {
      this.close();
    } else {
      host.postMessage({ kind: "mention", text: this.typed });
    }
  }

  private accept({ mention }: Choice): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(`${mention} `, end - (this.typed?.length ?? 0) - 1, end, "end");
    this.close();
  }

  private show(choices: Choice[], active: number): void {
    this.choices = choices;
    this.active = active;
    const rows = choices.map((choice, index) => {
      const row = element("div", "choice", choice.mention.slice(1));
      row.append(element("span", "", choice.kind === "symbol" ? choice.path : choice.kind));
      Object.assign(row, { id: `choice-${index}`, role: "option" });
      row.ariaSelected = String(index === active);
      // A click would first take the focus from the question, and so close the list.
      row.onmousedown = (event) => {
        event.preventDefault();
        this.accept(choice);
      };
      return row;
    });
    this.list.replaceChildren(...rows);
    this.list.hidden = !rows.length;
    this.input.setAttribute("aria-activedescendant", rows[active]?.id ?? "");
    rows[active]?.scrollIntoView({ block: "nearest" });
  }
}
