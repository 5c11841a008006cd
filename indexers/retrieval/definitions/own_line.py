"""Gathers what the cursor's own line names, and what may follow its last dot or bracket."""

from indexers.names import IDENTIFIER, Chain, chains_in
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.companions import import_being_typed
from indexers.retrieval.definitions.pool import MAX_FIELDS, MAX_OFFERED, Pool
from indexers.retrieval.definitions.resolver import SELF_NAMES, Module, Resolver, Target
from indexers.retrieval.view import View


class OwnLine:
    def __init__(self, view: View, cursor: Cursor, resolver: Resolver, pool: Pool) -> None:
        self._view = view
        self._cursor = cursor
        self._resolver = resolver
        self._pool = pool

    def gather(self) -> None:
        self._from_import_list()
        if self._cursor.receiver is not None:
            self._from_receiver(self._cursor.receiver)
        self._from_names()
        self._mark_urgent()

    def _from_import_list(self) -> None:
        if item := import_being_typed(self._cursor):
            paths = self._resolver.modules.files(item.module, self._cursor.path)
            names = self._resolver.members_of(Module(tuple(paths)))
            offered = [each for each in names if _may_be_imported(each, self._cursor.partial)]
            self._pool.add(
                offered[:MAX_OFFERED], f"in {item.module}, being imported", {"on_line": 1}
            )

    def _from_receiver(self, receiver: Chain) -> None:
        holders = self._holders(receiver)
        for holder in holders:
            reason = f"member of `{'.'.join(receiver)}`, before the cursor"
            self._pool.add_members(holder, reason, {"after_dot": 1})
            if isinstance(holder, Definition) and receiver[-1:] == (holder.name,):
                self._pool.add_members(holder, reason, {"after_dot": 1, "after_class": 1})
            self._pool.add([holder], f"type of `{'.'.join(receiver)}`", {"on_line": 1})
        for guess in self._pool.types_named_like(receiver[-1]) if receiver else ():
            reason = f"its type is named like `{receiver[-1]}`"
            self._pool.add_members(guess, reason, {"after_dot_guess": 1})
        self._from_blocks_called(receiver)

    def _from_names(self) -> None:
        cursor, resolver = self._cursor, self._resolver
        tag = [(cursor.open_tag,)] if cursor.open_tag else []
        for chain in dict.fromkeys([*tag, *chains_in(cursor.lines[cursor.line])]):
            for length in range(1 + (chain[0] in SELF_NAMES), len(chain) + 1):
                targets = resolver.at_cursor(chain[:length])
                is_unexplained = not targets and chain[length - 1] not in cursor.local_names
                if is_unexplained:
                    targets = self._pool.only_namesake(chain[length - 1], is_member=length > 1)
                self._pool.add(targets, "named on the cursor's line", {"on_line": 1})
                if chain[:length] in tag:
                    self._from_props(targets)
                if f"{chain[length - 1]}(" in cursor.typed:
                    self._from_constructors(targets)

    def _mark_urgent(self) -> None:
        cursor = self._cursor
        has_members = any("after_dot" in each.evidence for each in self._pool.found.values())
        offered = "after_dot" if has_members else "after_dot_guess"
        for candidate in self._pool.found.values():
            is_offered = offered in candidate.evidence and candidate.spelling.startswith(
                cursor.partial
            )
            # The standard library is not worth computing a new prompt for.
            is_news = not self._view.libraries.is_standard(candidate.definition.path)
            candidate.urgent = is_news and (is_offered or "on_line" in candidate.evidence)

    def _from_blocks_called(self, receiver: Chain) -> None:
        """In Terraform, `var.` leads to the variables, and `aws_subnet.` to such resources."""
        cursor = self._cursor
        if not receiver or not cursor.language or cursor.language.family != "hcl":
            return
        keyword = {"var": "variable"}.get(receiver[-1], receiver[-1])
        paths = [cursor.path, *self._resolver.modules.package_of(cursor.path)]
        blocks = [
            each
            for each in self._resolver.members_of(Module(tuple(paths)))
            if keyword in IDENTIFIER.findall(each.header)[:2]
        ]
        self._pool.add(blocks, f"may follow `{receiver[-1]}.`", {"after_dot": 1})

    def _from_constructors(self, called: list[Target]) -> None:
        """A class's own or inherited constructor, or else the fields that it is built from."""
        for target in called:
            if isinstance(target, Definition) and target.kind == "class":
                members = self._resolver.members_of(target)
                constructors = [each for each in members if each.is_constructor]
                fields = [each for each in members if each.kind == "variable" and each.types]
                own = [each for each in constructors if each.owner == target.name]
                taken = (
                    own[:2] or self._pool.of_the_project(fields)[:MAX_FIELDS] or constructors[:1]
                )
                self._pool.add(taken, f"what `{target.name}` is made from", {"on_line": 1})

    def _from_props(self, targets: list[Target]) -> None:
        """In `<Button `, what may follow is in the component's props and its variants."""
        for component in targets:
            if isinstance(component, Module):
                continue
            reason = f"props of `{component.name}`"
            for props in self._pool.of_the_project(self._resolver.named_in_header(component)):
                members = self._pool.of_the_project(self._resolver.members_of(props))[:MAX_FIELDS]
                variants = self._pool.of_the_project(self._resolver.named_in_header(props))
                self._pool.add([props, *members, *variants], reason, {"on_line": 1})

    def _holders(self, chain: Chain) -> list[Target]:
        targets = self._resolver.at_cursor(chain)
        return [holder for target in targets for holder in self._resolver.types_of(target)]


def _may_be_imported(definition: Definition, start: str) -> bool:
    return definition.name.startswith(start) and not definition.name.startswith("_")
