"""What names refer to, and the types of chains, as far as annotations and constructors show."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from indexers.files.locations import shared_depth
from indexers.languages import Language
from indexers.languages.language import EVERYTHING, OWN_FILE, Import
from indexers.names import IDENTIFIER, Chain
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.companions import controller_behind
from indexers.retrieval.definitions.hints import Meaning
from indexers.retrieval.definitions.modules import Modules
from indexers.retrieval.view import MAX_EXTENDING_FILES, MAX_NAMESAKES, View

SELF_NAMES = ("self", "this", "cls", "Self", "static")
_SUPER_NAMES = ("super", "base", "parent")
_SCRIPTS = ("python", "javascript")
# Members from a library that give what they were called on, or a collection of it.
_KEEP_THE_TYPE = frozenset(
    ("new", "default", "clone", "unwrap", "expect", "as_ref", "objects", "query", "all", "first",
     "last", "find", "find_by", "findOrFail", "firstOrFail", "get", "where", "filter", "filter_by",
     "exclude", "order", "order_by", "includes", "joins", "with", "create", "build", "factory")
)  # fmt: skip
_MAX_DEPTH = 24
_MAX_TARGETS = 4
_MAX_FILES = 40
_Item = TypeVar("_Item")


class Module(NamedTuple):
    paths: tuple[str, ...]

    @property
    def path(self) -> str:
        return self.paths[0]


Target = Definition | Module


def is_function(target: Target) -> bool:
    return isinstance(target, Definition) and target.kind == "function"


class Resolver:
    def __init__(
        self,
        view: View,
        cursor: Cursor,
        language: Language,
        repo_name: str,
        meanings: Mapping[str, Meaning],
    ) -> None:
        """`meanings` is what the editor knows of the names near the cursor."""
        self._meanings = meanings
        # Those that only the editor could explain.
        self.hinted_chains: set[Chain] = set()
        self.modules = Modules(view, language, repo_name)
        self._view = view
        self._cursor = cursor
        self._language = language
        self._answers: dict[Hashable, list[Any]] = {}
        self._depth = 0

    def at_cursor(self, chain: Chain) -> list[Target]:
        """What a chain of names written at the cursor refers to."""
        cursor = self._cursor
        found = self._follow(chain, cursor.path, self._own_type_name(), cursor.line)
        # The editor's answer may be about a namesake near the cursor, so it only fills gaps.
        if self._meanings.keys().isdisjoint(chain) or any(map(self.types_of, found)):
            return found
        for length in range(len(chain), 0, -1):
            if told := self._walk(self._told_by_editor(chain[length - 1]), chain[length:]):
                self.hinted_chains.add(chain)
                return told
        return found

    def own_types(self) -> list[Target]:
        return self._own_types(self._own_type_name(), self._cursor.path)

    def imported(self, item: Import, importer: str) -> list[Target]:
        return self._once(("import", item, importer), lambda: self._imported(item, importer))

    def types_of(self, target: Target) -> list[Target]:
        """The types or modules whose members follow this target and a dot."""
        if isinstance(target, Module) or target.is_type:
            return [target]
        return self._once(("types", target), lambda: self._types_of(target))

    def members_of(self, target: Target) -> list[Definition]:
        """A module's definitions, or a type's members followed by those it inherits."""
        return self._once(("members", target), lambda: self._members_of(target))

    def named_in_header(self, definition: Definition) -> list[Definition]:
        """The other types and values that its header refers to."""
        names = set(IDENTIFIER.findall(definition.header)) - {definition.name}
        found = [each for name in sorted(names) for each in self._in_file(name, definition.path)]
        return [each for each in found if isinstance(each, Definition) and each.kind != "function"]

    def bases_of(self, definition: Definition) -> list[Definition]:
        blocks = [definition] + [
            block
            for path in self._files_of(definition)
            for block in self._view.definitions_in(path).by_name.get(definition.name, ())
            # A Rust `impl`, a reopened Ruby class or a partial C# class can add bases.
            if block.kind in ("extension", "class")
            and block != definition
            and self._language.open_types
        ]
        found = [self._type_named(name, block) for block in blocks for name in block.types]
        return [base for bases in found for base in bases if base not in blocks]

    def _once(self, key: Hashable, work: Callable[[], Iterable[_Item]]) -> list[_Item]:
        """Remembers answers. A question that leads back to itself gets an empty one."""
        if key not in self._answers:
            if self._depth > _MAX_DEPTH:
                return []
            self._answers[key] = []
            self._depth += 1
            self._answers[key] = list(dict.fromkeys(work()))
            self._depth -= 1
        return self._answers[key]

    def _own_type_name(self) -> str:
        for block in reversed(self._cursor.enclosing):
            if name := block.owner if block.kind == "function" else block.name:
                return name
        return controller_behind(self._cursor.path)

    def _told_by_editor(self, name: str) -> list[Target]:
        if (meaning := self._meanings.get(name)) is None:
            return []
        local = Definition(
            self._cursor.path, self._cursor.line, name, "variable", "", "", "", "", (), ()
        )
        if not meaning.types:
            return list(meaning.definitions)
        self._answers["types", local] = list(meaning.types)
        return [local, *meaning.definitions]

    def _own_types(self, name: str, path: str) -> list[Target]:
        return self._in_file(name, path) or self._by_name(name, path) if name else []

    def _follow(self, chain: Chain, path: str, owner: str, line: int) -> list[Target]:
        if not chain:
            return []
        targets = self._first(chain[0], path, owner, line)
        rest = chain[1:]
        if not targets:
            targets, rest = self._qualified(chain, path)
        return self._walk(targets, rest)

    def _walk(self, targets: list[Target], names: Chain) -> list[Target]:
        """From member to member."""
        for name in names:
            holders = [each for target in targets[:_MAX_TARGETS] for each in self.types_of(target)]
            targets = [found for holder in holders for found in self._member(holder, name)]
            if not targets and name in _KEEP_THE_TYPE:
                targets = holders
        return targets[:_MAX_TARGETS]

    def _first(self, name: str, path: str, owner: str, line: int) -> list[Target]:
        if path == self._cursor.path:
            bindings = [
                binding
                for binding in self._cursor.local_names.get(name, ())
                if binding.line <= line and (binding.types or binding.value or binding.header)
            ]
            if bindings:
                # In Rust a variable does not hide a module: `let frame = frame::Reset::new()`.
                others = self._in_file(name, path) if self._language.family == "rust" else []
                return [*bindings[:2], *(each for each in others if isinstance(each, Module))]
        if name in SELF_NAMES:
            return self._own_types(owner, path)
        if name in _SUPER_NAMES and name not in self._cursor.local_names:
            own = [each for each in self._own_types(owner, path) if isinstance(each, Definition)]
            return [base for each in own for base in self.bases_of(each)]
        if self._language.implicit_self and name != owner:
            for own_type in self._own_types(owner, path):
                if found := self._member(own_type, name):
                    return found
        found = self._in_file(name, path)
        if not found and path == self._cursor.path:
            found = self._yet_to_be_imported(name)
        # Ruby's constants and C's declarations arrive through files that this one never names.
        return found or (self._by_name(name, path) if self._sees_everything(name) else [])

    def _yet_to_be_imported(self, name: str) -> list[Target]:
        """People write a class's name first, and import it afterwards."""
        path = self._cursor.path
        is_explained = name in self._cursor.local_names or any(
            item.alias == name for item in self._view.module(path)[1]
        )
        if is_explained or not name[0].isupper() or self._language.family not in _SCRIPTS:
            return []
        classes = [each for each in self._view.named(name) if each.kind == "class"]
        return list(sorted(classes, key=lambda each: -shared_depth(each.path, path))[:1])

    def _sees_everything(self, name: str) -> bool:
        return self._language.global_names or (
            self._language.family == "ruby" and name[0].isupper()
        )

    def _qualified(self, chain: Chain, path: str) -> tuple[list[Target], Chain]:
        """A chain that spells out its module, as `os.path.join` or `crate::a::b` does."""
        aliases = {item.alias.split(".")[0] for item in self._view.module(path)[1]}
        if self._language.modules == "package" or chain[0] in (*aliases, "crate", "super"):
            for length in range(len(chain), 0, -1):
                if paths := self.modules.files("/".join(chain[:length]), path):
                    return [Module(tuple(paths))], chain[length:]
        return [], ()

    def _in_file(self, name: str, path: str) -> list[Target]:
        """What a name means at the top level of a file."""
        return self._once(("name", name, path), lambda: self._look_up(name, path))

    def _look_up(self, name: str, path: str) -> list[Target]:
        if found := self._defined(name, [path]):
            return found
        imports = self._view.module(path)[1]
        for item in imports:
            if item.alias == name:
                return self._passed_on(item, path)
        if found := self._defined(name, self.modules.package_of(path)):
            return found
        for item in imports:
            if item.name == EVERYTHING:
                for holder in self.imported(item, path):
                    if found := self._member(holder, name):
                        return found
        return []

    def _passed_on(self, item: Import, path: str) -> list[Target]:
        """What a library renames is shown under the name that its users write."""
        targets = self.imported(item, path)
        is_renamed = item.name != item.alias and "default" not in (item.name, item.alias)
        if not is_renamed or path not in self._view.libraries:
            return targets
        return [self._renamed(each, item.alias) for each in targets]

    def _renamed(self, target: Target, name: str) -> Target:
        if isinstance(target, Module) or target.is_type:
            return target
        # Members are found by their owner's name.
        if target.name in self._view.definitions_in(target.path).by_owner:
            return target
        old = rf"(?<![\w$]){re.escape(target.name)}(?![\w$])"
        return target._replace(name=name, header=re.sub(old, name, target.header, count=1))

    def _defined(self, name: str, paths: Iterable[str]) -> list[Target]:
        paths = list(paths)
        is_library = bool(paths) and paths[0] in self._view.libraries
        if is_library and self._language.modules == "package":
            paths = [path for path in paths if path.rpartition("/")[2].startswith(f"{name}.")]
        if (
            len(paths) > 4
            and not is_library
            and len(namesakes := self._view.named(name)) <= MAX_NAMESAKES
        ):
            found = [each for each in namesakes if each.path in paths]
        else:
            files = map(self._view.definitions_in, paths[:_MAX_FILES])
            found = [each for file in files for each in file.by_name.get(name, ())]
        found = [each for each in found if each.kind != "extension"]
        free = [each for each in found if not each.owner]
        return list(free or [each for each in found if each.is_type])

    def _imported(self, item: Import, importer: str) -> list[Target]:
        if item.module == OWN_FILE:
            return self._in_file(item.name, importer)
        paths = self.modules.files(item.module, importer)
        module: list[Target] = [Module(tuple(paths))] if paths else []
        if item.name == "default":
            return self._default_export(item.alias, paths) + module
        is_whole = item.name in ("", EVERYTHING)
        if module and (found := module if is_whole else self._member(module[0], item.name)):
            return found
        submodule = self.modules.files(f"{item.module.rstrip('/')}/{item.name}", importer)
        if submodule and not is_whole:
            return [Module(tuple(submodule))]
        # A static import, or an enum's variants: the module's last part is a type.
        parent, _, holder = item.module.rpartition("/")
        if parent and holder[:1].isupper() and not module:
            holders = self.imported(Import(parent, holder, holder), importer)
            return holders if is_whole else [m for h in holders for m in self._member(h, item.name)]
        return []

    def _default_export(self, alias: str, paths: list[str]) -> list[Target]:
        for path in paths:
            if found := self._in_file("default", path):
                return found
            for each in self._view.definitions_in(path).by_owner.get("", ()):
                if each.header.startswith(("export default", "module.exports")):
                    return [each]
        stems = [self._view.module(path)[0].rpartition("/")[2] for path in paths]
        return next(filter(None, (self._defined(name, paths) for name in (alias, *stems))), [])

    def _member(self, holder: Target, name: str) -> list[Target]:
        if isinstance(holder, Definition):
            return [member for member in self.members_of(holder) if member.name == name]
        if self._language.modules != "file":
            return self._defined(name, holder.paths)
        # A file's imports are also what it re-exports.
        return [found for path in holder.paths for found in self._in_file(name, path)]

    def _types_of(self, definition: Definition) -> list[Target]:
        found: list[Target] = [
            each for name in definition.types for each in self._type_named(name, definition)
        ]
        if not found:
            path, owner, line = definition.path, definition.owner, definition.line
            if path == self._cursor.path and not definition.header:
                owner = self._own_type_name()
            values = self._follow(definition.value, path, owner, line - 1)
            found = [each for value in values for each in self.types_of(value)]
        # An object literal, or a constructor function with a prototype.
        if definition.name in self._view.definitions_in(definition.path).by_owner:
            found += [definition] if definition.header and not definition.owner else []
        return found[:_MAX_TARGETS]

    def _type_named(self, name: Chain, user: Definition) -> list[Definition]:
        if name[0] in SELF_NAMES and len(name) == 1:
            name = (user.owner or self._own_type_name(),)
        return self._once(("type", name, user.path), lambda: self._find_type(name, user.path))

    def _find_type(self, name: Chain, path: str) -> list[Definition]:
        # Line -1 keeps local variables from hiding the type.
        found = self._follow(name, path, "", -1) if name[0] else []
        # An import that leads out of the repository rules out a namesake inside it.
        if not found and name[0] not in {item.alias for item in self._view.module(path)[1]}:
            found = self._by_name(name[-1], path)
        types = [each for target in found for each in self.types_of(target)]
        return [each for each in types if isinstance(each, Definition)]

    def _by_name(self, name: str, path: str) -> list[Target]:
        """The nearest type or free definition of a name that no import explains."""
        if path in self._view.libraries:
            return []
        found = [each for each in self._view.named(name) if each.is_type or not each.owner]
        is_foreign = self._view.packages.is_foreign
        found.sort(
            key=lambda each: (
                is_foreign(each.path),
                each.kind != "class",
                -shared_depth(each.path, path),
            )
        )
        return list(found[:1])

    def _files_of(self, definition: Definition) -> list[str]:
        """The files that may hold a type's members."""
        view = self._view
        if definition.path in view.excerpted:
            return [definition.path]
        if not self._language.open_types:
            return [definition.path, *self._schema_files(definition)]
        if definition.path in view.libraries:
            return [definition.path, *self.modules.package_of(definition.path)][:_MAX_FILES]
        rivals = {each.path for each in view.named(definition.name) if each.kind == "class"}
        extending = view.files_with_members(definition.name)
        paths = [path for path in extending if not view.packages.is_apart(path)]
        paths.sort(key=lambda path: -shared_depth(path, definition.path))
        # In Ruby a second class of the same name is usually the first, reopened.
        is_ambiguous = len(rivals) > 1 and self._language.family != "ruby"
        if self._language.modules == "folder" or is_ambiguous:
            module = view.module(definition.path)[0]
            # With so many namesakes the list was cut short, perhaps before this package.
            if len(paths) >= MAX_EXTENDING_FILES:
                paths += self.modules.package_of(definition.path)[:_MAX_FILES]
            paths = [path for path in paths if view.module(path)[0] == module]
        return list(dict.fromkeys([definition.path, *paths]))[:_MAX_FILES]

    def _schema_files(self, model: Definition) -> list[str]:
        """The migrations and other models that give a database model members."""
        view = self._view
        if "model" not in model.path.lower() or not model.types or model.path in view.libraries:
            return []
        rivals = {each.path for each in view.named(model.name)}
        return [path for path in view.files_with_members(model.name) if path not in rivals][
            :_MAX_FILES
        ]

    def _members_of(self, target: Target) -> list[Definition]:
        if isinstance(target, Module):
            return [each for path in target.paths[:_MAX_FILES] for each in self._exports(path)]
        files = map(self._view.definitions_in, self._files_of(target))
        members = [each for file in files for each in file.by_owner.get(target.name, ())]
        # A variable's or a function's types are not its bases.
        for base in self.bases_of(target) if target.is_type else ():
            overridden = {member.name for member in members if member.path != self._cursor.path}
            members += [each for each in self.members_of(base) if each.name not in overridden]
        return members

    def _exports(self, path: str) -> list[Definition]:
        found = list(self._view.definitions_in(path).by_owner.get("", ()))
        stands_for_folder = self._view.module(path)[0] == path.rpartition("/")[0]
        is_entry = stands_for_folder or (path in self._view.libraries and not found)
        if self._language.modules != "file":
            return found
        imports = self._view.module(path)[1]
        if not is_entry:
            is_library = path in self._view.libraries
            imports = [item for item in imports if is_library and item.module == OWN_FILE]
        for item in imports[:200]:
            for target in self._passed_on(item, path):
                if isinstance(target, Definition):
                    found.append(target)
                elif item.name == EVERYTHING:
                    found += self.members_of(target)
        return found
