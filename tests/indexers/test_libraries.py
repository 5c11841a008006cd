"""Installed libraries, and the build files that say where an import leads."""

import json
import os
import zipfile

import pytest

from indexers import Query
from indexers.repositories import _reported
from indexers.retrieval import retrieve
from tests.indexers.project import count_tokens, parse, text_of, write
from tests.support.running import service_for

SITE = ".venv/lib/python3.12/site-packages"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "GOPATH", "GOMODCACHE", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    return tmp_path / "user"


def urgent(project, path, text, **fields):
    return {
        each.path: each.text for each in project.ask(path, text, **fields).snippets if each.urgent
    }


def test_python_follows_re_exports_and_bases_and_runs_nothing(project):
    project.index(f"""
        //- .venv/pyvenv.cfg
        //- {SITE}/web/__init__.py
        raise SystemExit
        from ._client import *
        //- {SITE}/web/_client.py
        from core.base import Base
        class Client(Base): ...
        //- {SITE}/core/base.py
        class Base:
            def untyped(self): ...
        //- {SITE}/core-stubs/base.pyi
        class Base:
            def fetch(self, url: str) -> bytes: ...
    """)
    found = urgent(project, "app/main.py", "import web\nclient = web.Client()\nclient.$0")
    assert "def fetch(self, url: str) -> bytes" in found["../site-packages/core-stubs/base.pyi"]


def test_a_conda_prefix_is_found_by_name_and_an_active_one_only_for_a_local_client(
    project, user, monkeypatch
):
    write(user, {"envs/shop/Lib/site-packages/web.py": "def fetch(url): ..."})
    write(user, {".conda/environments.txt": f"{user / 'envs' / 'shop'}\n"})
    project.watch(shared=True)
    asked = "main.py", "import web\nweb.$0"
    assert not urgent(project, *asked)
    monkeypatch.setenv("CONDA_PREFIX", str(user / "envs" / "shop"))
    assert urgent(project, *asked)
    assert not urgent(project, *asked, local=False)
    write(project.root, {"environment.yml": "name: shop\n"})
    assert urgent(project, *asked, local=False)


@pytest.mark.parametrize(
    ("module", "about", "path"),
    [
        ("web", {"types": "dist/main.d.ts"}, "web/dist/main.d.ts"),
        ("web", {"main": "./lib/main.js"}, "web/lib/main.d.ts"),
        ("web", {"exports": {"import": {"types": "./m.d.mts"}}}, "web/m.d.mts"),
        ("@a/web/http", {"exports": {"./*": {"types": "./out/*.d.ts"}}}, "@a/web/out/http.d.ts"),
        ("@a/web", {"main": "index.js"}, "@types/a__web/index.d.ts"),
        ("web", ["not a manifest"], "web/index.d.ts"),
    ],
)
def test_node_finds_a_packages_declarations(project, module, about, path):
    package = "@a/web" if module.startswith("@") else "web"
    folder = path.rpartition("/")[0]
    files = {
        f"node_modules/{package}/package.json": json.dumps(about),
        f"node_modules/{package}/index.js": "export function connect() {}",
        f"node_modules/{path}": "export { c as connect } from './inner.js';",
        f"node_modules/{folder}/inner.d.ts": "declare function connect(url: URL): void;\n"
        "export { connect as c };",
    }
    project.index(files)
    found = urgent(project, "src/a.ts", f"import {{ connect }} from '{module}'\nconnect($0")
    assert list(found.values()) == ["declare function connect(url: URL): void;"]


def test_links_lead_to_pnpms_store_and_to_workspace_packages_and_nowhere_else(project, user):
    real = "node_modules/.pnpm/web@1/node_modules/web"
    declared = "export function connect(url: URL) {}"
    write(user, {"private/index.ts": declared})
    project.index({f"{real}/index.d.ts": declared, "packages/own/index.ts": declared})
    targets = {
        "web": project.root / real,
        "own": project.root / "packages/own",
        "out": user / "private",
    }
    for name, target in targets.items():
        (project.root / "node_modules" / name).symlink_to(target)

    def paths(module):
        return list(urgent(project, "a.ts", f"import {{ connect as go }} from '{module}'\ngo($0"))

    assert paths("web") == ["../node_modules/web/index.d.ts"]
    assert paths("own") == ["packages/own/index.ts"]
    assert paths("out") == paths("web/../../../user/private") == paths(f"{user}/private") == []
    write(project.root, {".midlineignore": "node_modules/\n"})
    assert paths("web") == []


@pytest.mark.parametrize("is_vendored", [True, False])
def test_go_takes_the_required_version(project, user, is_vendored):
    cache = "go/pkg/mod/github.com/!big/web/v2@v2"
    folder = "vendor/github.com/Big/web/v2/http" if is_vendored else f"{cache}.1.0/http"
    library = {
        f"{folder}/a.go": "package http\ntype Client struct{}\nfunc New() *Client { return nil }",
        f"{folder}/b.go": "package http\nfunc (c *Client) Fetch(url string) error { return nil }",
    }
    write(user, {f"{cache}.0.0/http/a.go": "package http\nfunc New() {}"})
    write(project.root if is_vendored else user, library)
    project.index({"go.mod": "module shop\nrequire (\n\tgithub.com/Big/web/v2 v2.1.0\n)\n"})
    text = 'package main\nimport "github.com/Big/web/v2/http"\n'
    text += "func f() {\n\tc := http.New()\n\tc.$0\n}"
    assert "Fetch(url string) error" in str(urgent(project, "main.go", text))


def test_rust_takes_the_locked_version(project, user):
    crate = ".cargo/registry/src/index-1/web-kit-1.2.0/src"
    files = f"""
        //- {crate}/lib.rs
        mod client;
        pub use crate::client::Client;
        //- {crate}/client/mod.rs
        pub struct Client {{}}
        impl Client {{ pub fn fetch(&self, url: &str) {{}} }}
    """
    write(user, parse(files))
    project.index({"Cargo.lock": 'name = "web-kit"\nversion = "1.2.0"\nsource = "registry"\n'})
    text = "use web_kit::Client;\nfn f(c: Client) {\n    c.$0\n}"
    assert "fn fetch(&self, url: &str)" in str(urgent(project, "src/main.rs", text))


def test_java_reads_a_source_jar(project, user):
    jar = user / ".m2/repository/org/web/kit/1.0/kit-1.0-sources.jar"
    jar.parent.mkdir(parents=True)
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr(
            "org/web/Client.java", "package org.web;\npublic class Client extends Base {}"
        )
        archive.writestr(
            "org/web/Base.java", "package org.web;\nclass Base { public void fetch() {} }"
        )
    project.index({"pom.xml": "<groupId>org.web</groupId>\n<artifactId>kit</artifactId>"})
    text = "import org.web.Client;\nclass A {\n  void f(Client c) {\n    c.$0\n  }\n}"
    assert "void fetch()" in str(urgent(project, "src/A.java", text))


def source_jar(user, name, compression=zipfile.ZIP_DEFLATED):
    jar = user / f".m2/repository/org/web/{name}/1.0/{name}-1.0-sources.jar"
    jar.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(jar, "w", compression) as archive:
        text = f"package {name};\npublic class {name.title()} {{ public void of_{name}() {{}} }}"
        archive.writestr(f"{name}/{name.title()}.java", text)
    return jar


POM = "".join(f"<groupId>org.web</groupId><artifactId>{n}</artifactId>" for n in ("bad", "good"))
USING_BOTH = "import bad.Bad;\nimport good.Good;\nclass A { void f(Bad b, Good c) { b.a(c.$0) } }"


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_damage_to_any_byte_of_a_jar_costs_only_that_jar(project, user, compression):
    source_jar(user, "good")
    jar = source_jar(user, "bad", compression)
    project.index({"pom.xml": POM})
    whole, causes = jar.read_bytes(), set()
    for at in range(len(whole)):
        jar.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        os.utime(jar, (at, at))
        context = project.ask("A.java", USING_BOTH)
        assert "of_good" in text_of(context)
        causes.update(context.unreadable.values())
    assert len(causes) > 5


async def test_health_names_a_damaged_jar_until_it_is_replaced(project, user):
    jar = source_jar(user, "bad")
    jar.write_bytes(jar.read_bytes()[:-30])
    write(project.root, {"pom.xml": POM})
    async with service_for("none") as service:
        project.repositories.close()
        project.repositories = service.repositories
        project.index()
        assert (service.status(), service.problems()) == ("ready", [])
        assert jar.name in " ".join(project.ask("A.java", USING_BOTH).notes)
        assert service.status() == "degraded" and str(jar) in service.problems()[0]
        source_jar(user, "bad")
        assert service.status() == "ready"
        assert "of_bad" in text_of(project.ask("A.java", USING_BOTH.replace("c.$0", "b.$0")))


@pytest.mark.parametrize("source", ["find_similar", "find_uses", "Libraries", "Sources"])
def test_no_failure_of_a_source_fails_a_retrieval(project, monkeypatch, source):
    monkeypatch.setattr("indexers.repositories._reported", _reported)
    project.index({"rates.py": "def tariff(): ...\n"})
    with monkeypatch.context() as patch:
        patch.setattr(retrieve, source, lambda *_: {}["the user's text"])
        assert "KeyError" in project.ask("a.py", "import rates\nrates.$0").notes[0]
    (problem,) = project.repositories.status()[0].problems
    assert "KeyError" in problem and "user's text" not in problem
    assert "tariff" in text_of(project.ask("a.py", "import rates\nrates.$0"))
    assert not project.repositories.status()[0].problems


def test_a_new_version_of_a_library_is_read_again(project):
    for parameter in ("old", "new"):
        write(
            project.root, {".venv/pyvenv.cfg": "", f"{SITE}/web.py": f"def fetch({parameter}): ..."}
        )
        project.index()
        assert f"fetch({parameter})" in text_of(project.ask("main.py", "import web\nweb.$0"))


def test_tsconfig_paths_are_followed_through_references_and_comments(project):
    project.index("""
        //- web/tsconfig.json
        { "references": [{ "path": "./tsconfig.app.json" }], /* none */ "files": [], }
        //- web/tsconfig.app.json
        { "extends": "../base" } // see there
        //- base.json
        { "compilerOptions": { "paths": { "#money/*": ["./libs/cash/src/*.ts"] } } }
        //- libs/cash/src/tax.ts
        export function rate(right) {}
        //- web/tax.ts
        export function rate(wrong) {}
    """)
    assert list(urgent(project, "web/a.ts", "import { rate } from '#money/tax'\nrate($0")) == [
        "libs/cash/src/tax.ts"
    ]


def test_go_work_names_the_folders_of_other_modules(project):
    project.index("""
        //- go.work
        use (
        \t./app
        \t./lib/x
        )
        //- app/go.mod
        module example.com/app
        //- lib/x/go.mod
        module example.com/money/v3
        //- lib/x/tax/tax.go
        package tax
        func Rate(right int) {}
        //- app/tax/tax.go
        package tax
        func Rate(wrong int) {}
    """)
    text = 'package main\nimport "example.com/money/v3/tax"\nfunc f() {\n\ttax.Rate($0\n}'
    assert list(urgent(project, "app/main.go", text)) == ["lib/x/tax/tax.go"]


def test_a_path_that_climbs_out_of_the_repository_finds_no_environment(project, user):
    write(user, {".venv/pyvenv.cfg": "", f"{SITE}/web.py": "def fetch(url): ..."})
    project.watch(shared=True)
    query = Query("import web\nweb.", 15, "shop/../user/main.py", local=False)
    assert not project.repositories.retrieve(query, 1024, count_tokens).snippets


def test_what_a_library_renames_is_quoted_under_the_name_that_is_exported(project):
    project.index(f"""
        //- node_modules/schema/index.d.ts
        export * from './types.js';
        //- node_modules/schema/types.d.ts
        declare const stringType: (least?: number) => Text;
        export {{ stringType as string }};
        //- .venv/pyvenv.cfg
        //- {SITE}/check/__init__.py
        from ._marks import MARK_GEN as mark
        //- {SITE}/check/_marks.py
        MARK_GEN = MarkGenerator()
    """)
    found = urgent(project, "a.ts", "import * as s from 'schema';\nconst name = s.$0")
    assert "const string: (least?: number) => Text" in found["../node_modules/schema/types.d.ts"]
    found = urgent(project, "a.py", "import check\nslow = check.$0")
    assert "mark = MarkGenerator()" in found["../site-packages/check/_marks.py"]


def test_declarations_that_are_megabytes_of_comments_are_read(project):
    comment = "/**\n * Draws icon {0}.\n * @preview " + "A" * 2000 + "\n * @since 1 */\n"
    icons = [f"{comment}declare function Icon{{0}}(): Icon;\n".format(n) for n in range(1000)]
    write(project.root, {"node_modules/icons/index.d.ts": "".join(icons)})
    project.index("//- other.ts")
    found = urgent(project, "a.ts", "import { Icon999 } from 'icons';\nshow(Icon999, $0")
    assert found == {
        "../node_modules/icons/index.d.ts": "// Draws icon 999.\ndeclare function Icon999(): Icon;"
    }
