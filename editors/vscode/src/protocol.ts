// Midline's extensions to LSP, as docs/lsp.md describes them.

export interface Range {
  start: { line: number; character: number };
  end: { line: number; character: number };
}

export interface Target {
  textDocument: { uri: string; version: number };
  range: Range;
}

/** Also the argument of the code actions' commands. */
export interface EditParams extends Target {
  instruction: string;
}

export interface Grown {
  uri: string;
  version: number;
}

/** Lines are counted from 1. */
export interface Source {
  path: string;
  line: number;
  endLine: number;
  uri?: string;
}

export interface Choice {
  mention: string;
  kind: "file" | "folder" | "symbol";
  path: string;
}

export interface Context {
  files: string[];
  /** An earlier server sends none. */
  sources?: Source[];
  notes: string[];
  selection?: string;
}

export interface Partial {
  context?: Context;
  text?: string;
}

export interface ChatResult {
  finishReason: "stop" | "length";
}

export interface CommitMessage {
  text: string;
  notes: string[];
}

export interface EditResult extends Target {
  newText: string;
  /** Only where a model wrote the text. */
  context?: Context;
}

export interface Status {
  /** "connecting" and "untrusted" are the extension's own. */
  status: "loading" | "ready" | "degraded" | "failed" | "offline" | "connecting" | "untrusted";
  /** Also its own: why a server that is there would not let it in. */
  refusal?: Refusal;
  problems: string[];
  notes?: string[];
  device?: string;
  placement?: Record<string, { name: string; state: string; device_name: string }>;
  activity?: { label: string; done: number; total: number } | null;
  indexes?: { finished: boolean; n_done: number; n_total: number }[];
}

export type Refusal = "needs a token" | "wrong token";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export interface NextEdit {
  id: string;
  /** The version is null for a file that is not open. */
  textDocument: { uri: string; version: number | null };
  range: Range;
  newText: string;
  oldLines: string[];
  /** For a rename: the places that are left, this one included. */
  remaining?: number;
  mayBeMore?: boolean;
}
