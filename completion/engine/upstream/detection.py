"""Finding out which server an upstream is, and which of its models is meant."""

from urllib.parse import quote

from completion.engine.upstream.connection import Connection, Json
from completion.engine.upstream.dialect import ApiDialect
from completion.engine.upstream.llama_server import LlamaServer
from completion.engine.upstream.mistral import Mistral
from completion.engine.upstream.ollama import Ollama
from completion.engine.upstream.vllm import Vllm

_BY_OWNER: dict[str, type[ApiDialect]] = {
    "llamacpp": LlamaServer,
    "mistralai": Mistral,
    "vllm": Vllm,
}


async def find_dialect(connection: Connection) -> ApiDialect:
    # Some servers list nothing and need no name.
    entries = _entries(await connection.list_models())
    # A router lists the models that it could load, and asking for one may evict another.
    loaded = [each for each in entries if _is_loaded(each)]
    first = next(iter(loaded or entries), {})
    model = connection.wanted_model or str(first.get("id", ""))
    listed = next((each for each in entries if each.get("id") == model), first)
    owner = str(listed.get("owned_by"))
    if owner == "llama-swap":
        return await _behind_llama_swap(connection, model)
    # Codestral's own host lists no models.
    if connection.host.endswith(".mistral.ai"):
        return Mistral(connection, model or "codestral-latest", listed)
    if owner in _BY_OWNER:
        return _BY_OWNER[owner](connection, model, listed)
    # Ollama names each model's publisher as the owner.
    shown = await connection.ask(connection.beside_api("/api/show"), {"model": model})
    if "modelfile" in shown:
        return Ollama(connection, model, shown)
    return ApiDialect(connection, model, listed)


async def _behind_llama_swap(connection: Connection, model: str) -> ApiDialect:
    """It starts a server for the model, and passes on any route under `/upstream/MODEL`."""
    own_routes = f"/upstream/{quote(model)}"
    answer = await connection.ask(connection.beside_api(f"{own_routes}/v1/models"))
    listed = next(iter(_entries(answer)), {})
    dialect = _BY_OWNER.get(str(listed.get("owned_by")), ApiDialect)(connection, model, listed)
    dialect.own_routes = own_routes
    return dialect


def _entries(answer: Json) -> list[Json]:
    data = answer.get("data")
    return [each for each in data if isinstance(each, dict)] if isinstance(data, list) else []


def _is_loaded(entry: Json) -> bool:
    status = entry.get("status")
    return isinstance(status, dict) and status.get("value") == "loaded"
