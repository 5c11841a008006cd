"""Runs the rules over a model's output as it is decoded."""

from completion.suggest.cleanup.site import Cleaned, Site


class Cleaner:
    def __init__(self, site: Site, streaming: bool = False) -> None:
        self._site = site
        self._streaming = streaming
        self._raw = ""
        self._sent = 0
        self.done = False

    def _line(self) -> str:
        text = self._raw
        for stop in ("\n", "\r", "<|", *self._site.markers):
            if stop in text:
                self.done = True
                text = text[: text.index(stop)]
        return text.rstrip()

    def feed(self, text: str) -> str:
        self._raw += text
        settled = self._line().partition("<")[0].rstrip() if self._streaming else ""
        self._line()
        new, self._sent = settled[self._sent :], len(settled)
        return new

    def finish(self, reason: str) -> Cleaned:
        text = self._line()
        return Cleaned(text, 0, ("line-end",), None if text else "The model wrote nothing.")


def clean(site: Site, raw: str, reason: str) -> Cleaned:
    cleaner = Cleaner(site)
    cleaner.feed(raw)
    return cleaner.finish(reason)
