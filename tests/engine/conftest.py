import pytest

from completion.base.roles import Role
from completion.devices import PROVIDERS
from completion.engine.protocol import Load
from completion.engine.worker.loaded_model import LoadedModel
from completion.engine.worker.scheduling.scheduler import Scheduler
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant


@pytest.fixture
def scheduler_with(tiny):
    """The worker's scheduler, in this process. `sent` has what it said."""

    def make(parallelism, folder=tiny, kept_bytes=2000):
        tokenizer, sent = Tokenizer(folder), []
        made = Scheduler(lambda *said: sent.append(said))
        made.sent = sent
        for role in Role:
            spec = Load(
                role=role,
                graph=ensure_graph(folder, Variant(None), tokenizer),
                plain=False,
                n_slots=parallelism + 1,
                parallelism=parallelism,
                context_size=1024,
                threads=1,
                vocabulary=tokenizer.token_bytes,
                markers=[],
                weights_bytes=1,
                token_bytes=1,
                has_vram=False,
                kept_bytes=kept_bytes,
            )
            made.models[role] = LoadedModel(PROVIDERS["cpu"], spec)
        return made

    return make


@pytest.fixture
def scheduler(scheduler_with):
    return scheduler_with(1)
