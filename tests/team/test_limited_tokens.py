"""A token that may see only some of the shared folders."""

import json
from contextlib import closing

import pytest

from indexers import Query, Repositories
from tests.indexers.project import write
from tests.support.lsp import over_socket, position
from tests.support.running import midline, wait_for

pytestmark = pytest.mark.slow

CODE = "from rates import tariff\nprice = tariff("
JS_CODE = "import { tariff } from 'rates';\nconst price = tariff("
GO_CODE = 'package shop\nimport "x.io/rates"\nvar price = rates.Tariff('


@pytest.mark.parametrize(
    ("link", "name", "text", "opened", "code"),
    [
        ("node_modules", "rates/index.js", "export function tariff(MARK) {}", "a.js", JS_CODE),
        ("env", "Lib/site-packages/rates.py", "def tariff(MARK): ...", "a.py", CODE),
        ("vendor", "x.io/rates/a.go", "package rates\nfunc Tariff(MARK int) {}", "a.go", GO_CODE),
    ],
)
@pytest.mark.parametrize("is_link", [True, False])
def test_a_link_does_not_lead_out_of_the_folder(tmp_path, link, name, text, opened, code, is_link):
    shop = tmp_path / "shop"
    write(shop, {"go.mod": "module shop\nrequire x.io/rates v1.0.0\n", ".gitignore": link})
    write(tmp_path / "payroll" if is_link else shop / link, {name: text, "pyvenv.cfg": ""})
    if is_link:
        (shop / link).symlink_to(tmp_path / "payroll")
    with closing(Repositories(tmp_path / "index")) as repositories:
        repositories.add(shop, shared=True)
        wait_for(lambda: repositories.status()[0].finished)
        query = Query(code, len(code), f"shop/{opened}", local=False, roots=frozenset([shop]))
        assert ("MARK" in str(repositories.retrieve(query, 1000, len).snippets)) != is_link


def test_nothing_of_another_folder_reaches_it(scripted_with, tmp_path):
    shop, vault = tmp_path / "shop", tmp_path / "vault"
    for root in (shop, vault):
        write(root, {"rates.py": f"def tariff({root.name}_only): ...\n", "uses.py": "tariff(1)\n"})
    secrets = {
        "limited": midline("token", "create", "limited", "--repo", shop).stdout.strip(),
        "full": midline("token", "create", "full").stdout.strip(),
    }
    listed = json.loads(midline("token", "list", "--json").stdout)
    assert [each["repos"] for each in listed] == [[str(shop)], None]
    assert "existing folder" in midline("token", "create", "x", "--repo", "/no/such").stderr

    def all_that_is_told(secret, name):
        headers = {"Authorization": f"Bearer {secret}"}
        uri = f"file:///home/me/{name}/main.py"
        document = {"text": CODE, "uri": uri}
        history = [{"before": "def tariff(): ...", "after": "def rate(): ..."}]
        bodies = {
            "/v1/explain": {"prefix": CODE, "filepath": uri, "folders": [str(vault)]},
            "/v1/assist/chat": {
                "messages": [{"role": "user", "content": "@rates.py @tariff"}],
                "document": document,
            },
            "/v1/search": {"question": "tariff", "rootUri": name, "folders": [str(vault)]},
            "/v1/next-edit": {
                "document": {"text": "def rate(): ...", "uri": uri},
                "position": position(0, 8),
                "history": history,
            },
        }
        server.upstream.requests.clear()
        told = [
            server.http.post(path, json=body, headers=headers).text for path, body in bodies.items()
        ]
        with over_socket(server, additional_headers=headers) as client:
            client.initialize()
            client.open(uri, CODE)
            client.suggest(uri, 1, 15)
            mentions = {"typed": "", "textDocument": {"uri": uri}}
            told.append(str(client.request("midline/mentions", mentions)))
            told.append(str(client.request("midline/status")))
        told += [
            server.http.get(path, headers=headers).text
            for path in ("/v1/health", "/dashboard.json", "/status.json")
        ]
        return "".join(told) + str(server.upstream.requests)

    with scripted_with("--auth", "required", "--repo", shop, "--repo", vault) as server:
        wait_for(lambda: server.log.count("Indexed ") == 2)
        assert "shop_only" in all_that_is_told(secrets["limited"], "shop")
        signs = "vault_only", str(vault), "uses.py"
        hidden = all_that_is_told(secrets["limited"], "vault")
        assert [sign for sign in signs if sign in hidden] == []
        shown = all_that_is_told(secrets["full"], "vault")
        assert [sign for sign in signs if sign not in shown] == []
