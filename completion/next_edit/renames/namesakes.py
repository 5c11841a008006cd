"""Keeps a learnt rule away from the places where its word means something else."""

from completion.next_edit.candidates import EditCandidate
from completion.next_edit.files import SourceFile
from completion.next_edit.renames.runs import Renames
from completion.next_edit.rules.lessons import Instance
from completion.next_edit.tokens import line_before, tokens_of
from indexers.languages import any_language_of
from indexers.syntax.bindings.inference import Inference
from indexers.syntax.bindings.names import Declaration, Occurrence
from indexers.syntax.bindings.program import Program
from indexers.syntax.regions import code_at


def means_the_same(candidate: EditCandidate, instance: Instance, renames: Renames) -> bool:
    """Whether the word is what it was where the user swapped it."""
    file, start = candidate.file, candidate.match.start
    kind = file.kind_at(start)
    if kind != instance.file.kind_at(instance.offset):
        return False
    language = code_at(any_language_of(file.location, file.language_id), file.text, start).language
    if kind != "code" or not (language.scopes and language.has_grammar):
        is_data = language.has_grammar or language.dialect.has_sentences
        return kind != "code" or (is_data and language.name != "other")
    repository = renames.repository(language.family)
    names = repository.names_in(file.path)
    use = names.occurrence_at(start) if names else None
    if _receiver_before(file, start) != _receiver_before(instance.file, instance.offset):
        return False
    role = _role_of(use)
    if role == "declaration" or role != _role_of(
        renames.occurrence_in(instance.file, instance.offset)
    ):
        return False
    if use is None or role != "variable":
        return True
    return _is_in_scope(use, Inference(Program(repository)), instance, file)


def calls_the_same(candidate: EditCandidate, instance: Instance, renames: Renames) -> bool:
    """False if the call is known to be of another function than the user's, of the same name."""
    assert candidate.rule
    own, other = (
        renames.occurrence_in(file, file.text.rfind(candidate.rule.words[0], 0, offset))
        for file, offset in (
            (instance.file, instance.offset),
            (candidate.file, candidate.match.start),
        )
    )
    if own is None or other is None or own.file.language.family != other.file.language.family:
        return True
    inference = Inference(Program(renames.repository(own.file.language.family)))
    wanted, found = (set(inference.origins(inference.binding_of(each))) for each in (own, other))
    if wanted and found:
        return not wanted.isdisjoint(found) or wanted | found <= _imports_among(wanted | found)
    # A variable of unknown type may be anything, but a type or a module is what it says.
    receiver = _receiver_before(candidate.file, other.start)
    is_named = bool(receiver) and (receiver[-1] == "::" or receiver[0][0].isupper())
    return not is_named or receiver == _receiver_before(instance.file, own.start)


def _imports_among(declarations: set[Declaration]) -> set[Declaration]:
    return {each for each in declarations if each.kind in ("import", "alias")}


def _role_of(use: Occurrence | None) -> str:
    """Keywords of the language have none."""
    if use is None:
        return ""
    if use.key or (use.declaration and use.declaration.kind not in ("key", "import")):
        return "declaration"
    if use.declaration and use.declaration.kind == "key":
        return "key"
    return use.role if use.role in ("member", "keyword") and not use.declaration else "variable"


def _is_in_scope(
    use: Occurrence, inference: Inference, instance: Instance, file: SourceFile
) -> bool:
    """A local variable must be one that the user's own place could see."""
    local = [each.scope for each in inference.binding_of(use)[:1] if each.scope.parent]
    is_here = instance.file.location == file.location
    return all(is_here and e.node.start_byte <= instance.offset < e.node.end_byte for e in local)


def _receiver_before(file: SourceFile, offset: int) -> tuple[str, ...]:
    tokens = tokens_of(line_before(file.text, offset))
    return tokens[-2:] if tokens[-1:] in ((".",), ("->",), ("::",)) else ()
