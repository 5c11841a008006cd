import pytest

from indexers import Buffer, Query
from indexers.files.git import normalise_remote
from tests.indexers.project import Project, count_tokens, git, text_of, write

TEXT = "from app.prices import net\nnet("
SHOP = "git@github.com:Acme/Shop.git"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Two shared repositories with a file in common, and a local editor's folder."""
    folder = tmp_path_factory.mktemp("server").resolve()
    project = Project(folder)
    for name, remote in (("one", SHOP), ("two", "https://gitlab.com/acme/blog"), ("own", None)):
        files = {"app/prices.py": f"def net(of_{name}): pass\n", "app/main.py": ""}
        write(folder / name, files | {f"app/only_{name}.py": "", "setup.py": ""})
        git(folder / name, "init", "-q")
        git(folder / name, "remote", "add", "origin", remote or "https://example.com/me/own")
        project.watch(folder / name, shared=remote is not None)
    yield project
    project.repositories.close()


def ask(server, location, git_url=None, local=False, **fields):
    query = Query(TEXT, len(TEXT), location, "python", git_url, local=local, **fields)
    return server.repositories.retrieve(query, 200, count_tokens)


@pytest.mark.parametrize(
    "url",
    [
        SHOP,
        "https://github.com/acme/shop",
        "https://user:pw@github.com/acme/shop.git/",
        "ssh://git@github.com:22/acme/shop.git",
        "git://GitHub.com/acme/shop.git\n",
    ],
)
def test_spellings_of_one_remote(url):
    assert normalise_remote(url) == "github.com/acme/shop"


@pytest.mark.parametrize(
    ("location", "git_url", "name", "path"),
    [
        ("app/main.py", "https://github.com/acme/shop", "one", "app/main.py"),
        ("app\\main.py", "git@gitlab.com:acme/blog.git", "two", "app/main.py"),
        ("file:///c%3A/Users/Zo%C3%AB/code/app/main.py", SHOP, "one", "app/main.py"),
        ("file:///C:/code/shop/new/folder/x.py", SHOP, "one", "new/folder/x.py"),
        ("C:\\code\\work\\app\\new.py", SHOP, "one", "app/new.py"),
        ("file://nas/share/work/app/only_two.py", None, "two", "app/only_two.py"),
        ("/home/me/two/app/main.py", None, "two", "app/main.py"),
        ("app/only_one.py", None, "one", "app/only_one.py"),
        ("app/only_one.py", "https://github.com/me/a-fork", "one", "app/only_one.py"),
        (None, SHOP, "one", None),
    ],
)
def test_a_remote_file_finds_its_repository(server, location, git_url, name, path):
    context = ask(server, location, git_url)
    assert (context.repo_name, context.path, context.notes) == (name, path, ())
    assert f"def net(of_{name}): ..." in text_of(context)


@pytest.mark.parametrize(
    ("location", "git_url"),
    [
        ("app/main.py", None),
        ("/elsewhere/setup.py", None),
        ("setup.py", "https://user:pw@github.com/acme/unknown"),
        ("../own/app/only_own.py", "https://example.com/me/own"),
        (None, None),
    ],
)
def test_no_match_is_said_and_never_guessed(server, location, git_url):
    context = ask(server, location, git_url)
    assert (context.repo_name, context.snippets) == (None, ())
    assert context.notes[0].startswith("No indexed repository matches")
    assert "pw" not in context.notes[0]


def test_only_a_local_client_sees_a_workspace_folder(server):
    location = (server.root.parent / "own/app/only_own.py").as_uri()
    assert "of_own" in text_of(ask(server, location, local=True))
    assert ask(server, location).snippets == ()


def test_a_windows_buffer_replaces_the_servers_copy(server):
    buffers = [Buffer("C:\\code\\work\\app\\prices.py", "def net(edited): pass")]
    context = ask(server, "file:///c%3A/code/work/app/main.py", SHOP, buffers=buffers)
    assert "def net(edited): ..." in text_of(context) and "of_one" not in text_of(context)


def test_a_workspace_opened_through_a_link_matches(server, tmp_path):
    (tmp_path / "link").symlink_to(server.root.parent / "own", target_is_directory=True)
    context = ask(server, (tmp_path / "link/app/main.py").as_uri(), local=True)
    assert (context.repo_name, context.path) == ("own", "app/main.py")
