// Where a block of code belongs, for a cursor with nothing selected.

const AWAITS_A_VALUE = /(?:[=([+\-*/%&|?.]\s*|=>\s*|\b(?:return|await|yield)\s+|[,:]\s+)$/;
const OPENS_A_BLOCK = /(?:[:{([]|\b(?:do|then))\s*(?:(?:#|\/\/).*)?$/;
const CLOSES_A_BLOCK = /^\s*(?:[)\]}]|(?:end|else|elif|except|finally)\b)/;
const DEFINES = /^(?:@|(?:async |export |pub )?(?:def|class|function|func|fn|import|from)\b)/;
const COMMENT = /^\s*(?:#|\/\/|\/?\*|--)/;

export type Insertion =
  | { side: "cursor" }
  /** On the cursor's line, which is blank, or on a new one beside it. */
  | { side: "blank" | "above" | "below"; indent: string };

/** `unit` is one level of indentation. */
export function insertionAt(
  lines: string[],
  { line, character }: { line: number; character: number },
  code: string,
  unit: string,
): Insertion {
  const text = lines[line] ?? "";
  const [before, after] = [text.slice(0, character), text.slice(character)];
  if (!text.trim()) {
    return { side: "blank", indent: text || indentAfter(lines, line, code, unit) };
  }
  if (!before.trim() && !CLOSES_A_BLOCK.test(text)) {
    return { side: "above", indent: indentOf(text) };
  }
  if (!before.trim()) {
    return { side: "above", indent: indentAfter(lines, line - 1, code, unit) };
  }
  const isInBrackets = /^\s*[)\]]/.test(after) && /[([,]\s*$/.test(before);
  if (isInBrackets || (AWAITS_A_VALUE.test(before) && !COMMENT.test(text))) {
    return { side: "cursor" };
  }
  return { side: "below", indent: indentAfter(lines, line, code, unit) };
}

/** Of a line that would follow that one. */
function indentAfter(lines: string[], line: number, code: string, unit: string): string {
  const isFilled = (each: string) => each.trim() !== "";
  const upwards = lines.slice(0, line + 1).reverse();
  const above = upwards.find(isFilled) ?? "";
  const below = lines.slice(line + 1).find(isFilled) ?? "";
  const [outer, inner] = [indentOf(above), indentOf(below)];
  if (OPENS_A_BLOCK.test(above) && !COMMENT.test(above)) {
    return inner.length > outer.length ? inner : outer + unit;
  }
  // Between a block's last line and what follows the block, a gap or a definition leaves it.
  const leaves = upwards.findIndex(isFilled) > 1 || DEFINES.test(code);
  return leaves && !CLOSES_A_BLOCK.test(below) ? inner : outer;
}

function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}
