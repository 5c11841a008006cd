// The list of past chats.

import * as vscode from "vscode";
import type { Chat, History } from "./history";

const DELETE = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" };

export function choosePastChat(history: History): Promise<Chat | undefined> {
  const list = vscode.window.createQuickPick<vscode.QuickPickItem & { chat: Chat }>();
  const fill = () => {
    list.placeholder = history.past.length ? "Open a past chat" : "There are no past chats";
    list.items = history.past.map((chat) => ({
      chat,
      label: chat.exchanges[0]?.question.replace(/\s+/g, " ").slice(0, 200) ?? "",
      description: chat.updatedAt ? new Date(chat.updatedAt).toLocaleString() : "",
      buttons: [DELETE],
    }));
  };
  list.onDidTriggerItemButton(({ item }) => {
    history.remove(item.chat);
    fill();
  });
  fill();
  list.show();
  return new Promise((resolve) => {
    list.onDidAccept(() => {
      resolve(list.selectedItems[0]?.chat);
      list.hide();
    });
    list.onDidHide(() => {
      resolve(undefined);
      list.dispose();
    });
  });
}
