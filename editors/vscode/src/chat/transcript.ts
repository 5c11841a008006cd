// What passes between the extension and the chat view's page.

import type { Choice, Source, Target } from "../protocol";

export interface Exchange {
  question: string;
  answer: string;
  files: string[];
  sources: Source[];
  notes: string[];
  error?: string;
  busy: boolean;
  /** Whether the model finished. If not, its last block of code may be only half there. */
  isWhole: boolean;
  /** The code that was selected, as the server quoted it. */
  selection?: string;
  /** What it was asked about, for asking again. */
  target?: Target;
}

export type ToPage =
  /** Replaces the exchanges from `from` onwards. */
  | { kind: "draw"; from: number; exchanges: Exchange[] }
  | { kind: "choices"; typed: string; choices: Choice[] };

export type FromPage =
  | { kind: "ready" | "stop" | "regenerate" }
  | { kind: "ask" | "apply" | "insert" | "copy" | "mention"; text: string }
  | { kind: "open"; source: Source };
