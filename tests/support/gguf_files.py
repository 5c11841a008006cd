"""Running GGUF files in this process, and a hub that lists them."""

import json

from completion.engine.worker.decoding.prediction import stacked_logits
from completion.models.sources.source import named_source
from tests.support.checkpoints import PROBE_TOKENS
from tests.support.running import runner_for
from tests.support.servers import _Hub, _running


def folder_of(path):
    return named_source(str(path)).with_weights()


def some_logits(folder, variant):
    return stacked_logits(runner_for(folder, variant).extend(0, 0, PROBE_TOKENS, len(PROBE_TOKENS)))


class _ListingHub(_Hub):
    def do_GET(self):
        hub = self.server
        if self.path.startswith("/api/models/"):
            repo = self.path.removeprefix("/api/models/").partition("?")[0]
            hub.requests.append(("LIST", repo))
            if repo not in hub.repos:
                return self.reply(403)
            names = [path.relative_to(hub.repos[repo]) for path in hub.repos[repo].rglob("*.*")]
            siblings = [{"rfilename": name.as_posix()} for name in names]
            return self.reply(200, json.dumps({"id": repo, "siblings": siblings}).encode())
        first, _, last = (self.headers["Range"] or "").removeprefix("bytes=").partition("-")
        if not last:
            return super().do_GET()
        repo, _, rest = self.path[1:].partition("/resolve/")
        body = (hub.repos[repo] / rest.partition("/")[2]).read_bytes()[int(first) : int(last) + 1]
        hub.requests.append(("RANGE", repo))
        hub.n_sent += len(body)
        return self.reply(206, body)


def hub_with_listing(repos):
    """As `fake_hub`. `n_sent` counts the bytes that were asked for by a closed range."""
    return _running(_ListingHub, repos=repos, with_storage=False, gated=set(), n_sent=0)
