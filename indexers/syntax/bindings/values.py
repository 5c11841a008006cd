"""What an expression can be known to be, and what the standard libraries' containers hold."""

from __future__ import annotations

from dataclasses import dataclass

from indexers.syntax.bindings.names import Scope
from indexers.syntax.bindings.program import Module


@dataclass(frozen=True, slots=True)
class Items:
    """A list, a set, an iterator, or the values of a mapping."""

    values: Values
    is_mapping: bool = False


@dataclass(frozen=True, slots=True)
class Row:
    """A tuple."""

    columns: tuple[Values, ...]


@dataclass(frozen=True, slots=True)
class LibraryFunction:
    """A container's method: what it returns, and what it takes or hands to a callback."""

    result: Values
    item: Values = ()


# A scope stands for a function, or for a type and its instances alike.
Value = Scope | Module | Items | Row | LibraryFunction
# Any one of these. Empty if nothing is known.
Values = tuple[Value, ...]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Types whose members are, or are soon unwrapped to be, those of their first argument.
_WRAPPERS = _words("""Annotated Arc Awaitable Awaited Box ClassVar Final Future NonNullable Omit
    Option Optional Partial Pick Promise PromiseLike Rc Readonly Required Result Task Type type
    shared_ptr unique_ptr""")
_COLLECTIONS = _words("""Array ArrayList AsyncGenerator AsyncIterable AsyncIterator Collection Deque
    FrozenSet Generator HashSet IEnumerable IList Iterable IterableIterator Iterator List
    MutableList MutableSequence ReadonlyArray ReadonlySet Seq Sequence Set Vec VecDeque deque
    frozenset list set vector""")
_MAPPINGS = _words("""BTreeMap DefaultDict Dict Dictionary HashMap Map Mapping MutableMapping
    OrderedDict ReadonlyMap Record WeakMap defaultdict dict""")
_GIVE_AN_ITEM = _words("at find findLast first get last next pop popleft setdefault shift")
_GIVE_THE_ITEMS = _words("""concat copy filter into_iter iter iter_mut reverse slice sort splice
    toSorted values""")
_TAKE_AN_ITEM = _words("add append every findIndex flatMap forEach map push some unshift")
_FUNCTIONS_OF_ITEMS = _words("frozenset iter list reversed set sorted tuple")
# Methods that only take a wrapper off.
UNWRAPPING = _words("as_mut as_ref borrow borrow_mut clone expect unwrap")


def items_of(values: Values) -> Values:
    return tuple(item for each in values if isinstance(each, Items) for item in each.values)


def library_type(name: str, arguments: list[Values]) -> Values:
    """The meaning of `name[arguments]`, for a name that the repository does not define."""
    if not arguments:
        return ()
    if name == "Union":
        return tuple(value for each in arguments for value in each)
    if name in ("tuple", "Tuple"):
        is_uniform = len(arguments) == 2 and not arguments[1]
        return Row(tuple(arguments)), *([Items(arguments[0])] if is_uniform else [])
    if name in _MAPPINGS:
        return (Items(arguments[-1], is_mapping=True),)
    if name in _COLLECTIONS:
        return (Items(arguments[0]),)
    return arguments[0] if name in _WRAPPERS else ()


def library_method(items: Items, name: str) -> Values:
    if name in ("items", "entries"):
        return (LibraryFunction((Items((Row(((), items.values)),)),)),)
    if name in _GIVE_AN_ITEM:
        return (LibraryFunction(items.values, items.values),)
    if name in _GIVE_THE_ITEMS:
        return (LibraryFunction((Items(items.values),), items.values),)
    return (LibraryFunction((), items.values),) if name in _TAKE_AN_ITEM else ()


def library_call(name: str, first_argument: Values) -> Values:
    """The result of a function that the repository does not define."""
    listed = tuple(e for e in first_argument if isinstance(e, Items) and not e.is_mapping)
    if name in _FUNCTIONS_OF_ITEMS or name == "Array.from":
        return listed
    if name == "enumerate":
        return (Items((Row(((), items_of(listed))),)),)
    if name == "Object.values":
        return (Items(items_of(first_argument)),)
    if name in ("next", "max", "min"):
        return items_of(listed)
    is_same = name.rpartition(".")[2] in ("cast", "copy", "deepcopy", "freeze", "type")
    return first_argument if is_same else ()
