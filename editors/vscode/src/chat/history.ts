// The chats that a workspace keeps. The key of each format ends in its version.

import type { Exchange } from "./transcript";

const KEY = "chats.2";
/** Held the exchanges of the one chat. It is read until there is something under KEY. */
const FIRST_KEY = "chat.1";
const MOST_CHATS = 30;
const MOST_EXCHANGES = 100;

export interface Chat {
  /** Milliseconds since 1970, or 0 if that is not known. */
  updatedAt: number;
  exchanges: Exchange[];
}

/** The part of `vscode.Memento` that is used here. */
interface Store {
  get<Value>(key: string): Value | undefined;
  update(key: string, value: unknown): unknown;
}

type FirstExchange = Omit<Exchange, "sources" | "isWhole">;

export class History {
  /** The one in the view, which may be empty. */
  current: Chat;
  /** The latest first. */
  past: Chat[];
  private readonly store: Store;

  constructor(store: Store) {
    this.store = store;
    const first = store.get<FirstExchange[]>(FIRST_KEY) ?? [];
    const [current = empty(), ...past] = store.get<Chat[]>(KEY) ?? [
      { updatedAt: 0, exchanges: first.map(upgraded) },
    ];
    this.current = { ...current, exchanges: current.exchanges.map(settled) };
    this.past = past;
  }

  /** Shows a past chat, or else a new one. The one that was shown is kept. */
  switchTo(chat: Chat = empty()): void {
    const kept = [this.current, ...this.past].filter(
      (each) => each !== chat && each.exchanges.length,
    );
    this.past = kept.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, MOST_CHATS);
    this.current = chat;
    this.save();
  }

  remove(chat: Chat): void {
    this.past = this.past.filter((each) => each !== chat);
    this.save();
  }

  save(): void {
    const chats = [this.current, ...this.past].map(({ updatedAt, exchanges }) => ({
      updatedAt,
      exchanges: exchanges.slice(-MOST_EXCHANGES).map(settled),
    }));
    void this.store.update(KEY, chats);
    // Deleting a chat must leave no copy of it.
    void this.store.update(FIRST_KEY, undefined);
  }
}

function empty(): Chat {
  return { updatedAt: 0, exchanges: [] };
}

function upgraded(exchange: FirstExchange): Exchange {
  const wasCut = exchange.notes.some((note) => /^Stopped|cut short/.test(note));
  return { ...exchange, sources: [], isWhole: !(wasCut || exchange.busy || exchange.error) };
}

/** An answer that is under way does not outlast the window. */
function settled(exchange: Exchange): Exchange {
  return exchange.busy
    ? { ...exchange, busy: false, notes: [...exchange.notes, "Stopped."] }
    : exchange;
}
