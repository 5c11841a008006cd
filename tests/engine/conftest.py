import pytest

from completion.devices import PROVIDERS
from completion.engine.worker.hosted import Hosted
from completion.engine.worker.scheduler import Scheduler
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizer import Tokenizer
from completion.models.variant import Variant


@pytest.fixture
def scheduler_with(tiny):
    """The worker's scheduler, in this process. `sent` has what it said."""

    def make(parallelism):
        tokenizer, sent = Tokenizer(tiny), []
        spec = {"graph": ensure_graph(tiny, Variant(None), tokenizer), "plain": False, "threads": 1}
        spec |= {"n_slots": parallelism + 1, "parallelism": parallelism, "context_size": 1024}
        spec |= {"vocabulary": [raw.decode("latin-1") for raw in tokenizer.token_bytes]}
        spec |= {"weights_bytes": 1, "token_bytes": 1, "has_vram": False, "markers": []}
        made = Scheduler(sent.append)
        made.sent = sent
        made.models = {name: Hosted(PROVIDERS["cpu"], spec) for name in ("code", "chat")}
        return made

    return make


@pytest.fixture
def scheduler(scheduler_with):
    return scheduler_with(1)
