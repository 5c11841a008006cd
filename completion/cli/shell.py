"""What a shell offers when Tab is pressed."""

from collections.abc import Callable, Iterable

from completion.base.home import home
from completion.base.settings import CHOICES, MODEL_SETTINGS, SETTINGS


def model_names(incomplete: str) -> list[str]:
    from completion.models.sources.catalogue import CATALOGUE
    from completion.models.sources.stores import found_models

    names = [entry.name for entry in CATALOGUE] + downloaded_names("")
    return _starting([*names, *(found.name for found in found_models())], incomplete)


def downloaded_names(incomplete: str) -> list[str]:
    folders = (home() / "models").glob("*--*")
    return _starting([f.name.replace("--", "/", 1).replace("--", ":") for f in folders], incomplete)


def setting_names(incomplete: str) -> list[str]:
    return _starting(SETTINGS, incomplete)


def completer_of(name: str) -> Callable[[str], list[str]] | None:
    """For a setting's value. With none, the shell offers files."""
    if name in MODEL_SETTINGS:
        return model_names
    choices = CHOICES.get(SETTINGS[name].metadata["parse"])

    def matching(incomplete: str) -> list[str]:
        return _starting(choices or (), incomplete)

    return matching if choices else None


def _starting(names: Iterable[str], incomplete: str) -> list[str]:
    return [name for name in dict.fromkeys(names) if name.startswith(incomplete)]
