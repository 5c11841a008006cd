import concurrent.futures

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from indexers import Buffer, Query, Snippet
from tests.indexers.project import count_tokens, definitions_of, text_of, write

PRICES = """
    //- shop/__init__.py
    from .prices import net_price as net
    from .tax import *
    //- shop/prices.py
    def net_price(gross: int, rate: float) -> int:
        return int(gross / rate)
    //- shop/tax.py
    def vat_rate(country):
        return RATES[country]
    //- other/prices.py
    def net_price(wrong):
        pass
"""


def urgent(context):
    return {snippet.path: snippet.text for snippet in context.snippets if snippet.urgent}


@pytest.mark.parametrize(
    ("imports", "use"),
    [
        ("from shop.prices import net_price", "net_price"),
        ("from .prices import net_price as cost", "cost"),
        ("from . import prices", "prices.net_price"),
        ("from ..shop import prices as p", "p.net_price"),
        ("import shop.prices", "shop.prices.net_price"),
        ("import shop.prices as p", "p.net_price"),
        ("from shop import net", "net"),
        ("from shop.prices import *", "net_price"),
        ("import shop", "shop.net"),
    ],
)
def test_python_imports_lead_to_the_right_namesake(project, imports, use):
    context = project.check(f"{PRICES}    //- shop/main.py\n    {imports}\n    x = {use}($0\n")
    assert list(urgent(context)) == ["shop/prices.py"]
    assert urgent(context)["shop/prices.py"] == "def net_price(gross: int, rate: float) -> int: ..."


@pytest.mark.parametrize(
    ("imports", "use"),
    [
        ("import { netPrice } from './lib/prices'", "netPrice"),
        ("import { netPrice as cost } from './lib/prices.js'", "cost"),
        ("import * as prices from './lib/prices'", "prices.netPrice"),
        ("import { net } from './lib'", "net"),
        ("import { netPrice } from './lib/index'", "netPrice"),
        ("import anything from './lib/prices'", "anything"),
        ("import { netPrice } from '@/lib/prices'", "netPrice"),
        ("const { netPrice: cost } = require('./lib/prices')", "cost"),
        ("const prices = require('./lib/prices')", "prices.netPrice"),
    ],
)
def test_typescript_imports_lead_to_the_right_namesake(project, imports, use):
    context = project.check(f"""
        //- src/lib/index.ts
        export {{ netPrice as net }} from './prices'
        export * from './prices'
        //- src/lib/prices.ts
        export default function netPrice(gross: number): number {{ return 1 }}
        //- src/other/prices.ts
        export function netPrice(wrong) {{}}
        //- src/main.ts
        {imports}
        const x = {use}($0
    """)
    assert urgent(context) == {
        "src/lib/prices.ts": "export default function netPrice(gross: number): number;"
    }


def test_a_library_import_is_not_taken_for_a_file_of_the_same_name(project):
    context = project.check("""
        //- shop/__init__.py
        //- shop/json.py
        def dumps(wrong): pass
        //- shop/main.py
        import json
        json.$0
    """)
    assert not urgent(context)


def test_types_flow_through_fields_results_and_loops(project):
    context = project.check("""
        //- model.py
        class Line:
            def amount(self) -> int: pass
        class Order:
            def lines(self) -> list["Line"]: pass
        class Orders:
            def latest(self) -> Order | None: pass
        //- main.py
        from model import Orders
        class Report:
            def __init__(self, orders: Orders):
                self._orders = orders
            def run(self):
                order = self._orders.latest()
                for line in order.lines():
                    total += line.$0
    """)
    assert "def amount(self) -> int: ..." in urgent(context)["model.py"]
    assert "amount: member of `line`, before the cursor" in context.snippets[-1].reason


def test_a_base_class_serves_self_and_super(project):
    fixture = """
        //- base.py
        class View:
            def render_page(self, name): pass
        //- main.py
        from base import View
        class Home(View):
            def get(self):
                return RECEIVER.$0
    """
    for receiver in ("self", "super()"):
        context = project.check(fixture.replace("RECEIVER", receiver))
        assert urgent(context) == {"base.py": "class View:\n    def render_page(self, name): ..."}


def test_a_class_on_the_line_brings_its_constructor(project):
    fillers = "".join(f"    def method_{n}(self): pass\n" for n in range(60))
    project.index({"pool.py": f"class Pool:\n{fillers}    def __init__(self, size): pass\n"})
    context = project.ask("main.py", "from pool import Pool\npool = Pool($0", budget=40)
    assert "def __init__(self, size): ..." in urgent(context)["pool.py"]


def test_circular_imports_and_bases_end(project):
    context = project.check("""
        //- a.py
        from b import *
        class A(B):
            def from_a(self): pass
        //- b.py
        from a import *
        class B(A):
            def from_b(self): pass
        //- main.py
        from a import A, missing
        x = y
        y = x
        A().$0
    """)
    assert "from_a" in urgent(context)["a.py"] and "from_b" in urgent(context)["b.py"]


def test_the_same_package_needs_no_import(project):
    context = project.check("""
        //- store/sum.go
        package store
        func sumLines(lines []int) int { return 0 }
        //- elsewhere/sum.go
        package elsewhere
        func sumLines(wrong int) {}
        //- store/main.go
        package store
        func run() { sumLines($0
    """)
    assert urgent(context) == {"store/sum.go": "func sumLines(lines []int) int"}


def test_a_tight_budget_goes_to_the_import_that_is_still_unused(project):
    names = [f"helper_{letter}" for letter in "abcdefghijklmnop"]
    project.index({"tools.py": "".join(f"def {name}(value): pass\n" for name in names)})
    uses = "".join(f"{name}(1)\n" for name in names if name != "helper_k")
    text = f"from tools import {', '.join(names)}\n{uses}" + "pass\n" * 40
    context = project.ask("main.py", f"{text}$0", budget=20)
    assert definitions_of(context) == {"tools.py": "def helper_k(value): ..."}


def test_typed_letters_pick_the_member(project):
    members = "".join(f"    def {name}_item(self): pass\n" for name in ("add", "drop", "weigh"))
    project.index({"cart.py": f"class Cart:\n{members}"})
    context = project.ask("main.py", "from cart import Cart\nc = Cart()\nc.wei$0", budget=26)
    assert urgent(context) == {"cart.py": "class Cart:\n    def weigh_item(self): ...\n    ..."}


def test_similar_code_matches_across_naming_styles_and_shows_what_follows(project):
    padding = "".join(f"    step {n}\n" for n in range(9))
    project.index(
        {
            "deploy.sh": f"{padding}openTunnel remoteHost\nwait_for_port 5432\n",
            "other.sh": "echo unrelated words\n",
        }
    )
    context = project.ask("backup.sh", "open_tunnel remote_host\n$0")
    assert [snippet.path for snippet in context.snippets] == ["deploy.sh"]
    assert context.snippets[0].text.endswith("openTunnel remoteHost\nwait_for_port 5432")
    assert context.snippets[0].reason == "similar code at lines 8-11"


def test_a_buffer_replaces_its_file_on_disk(project):
    context = project.check("""
        //- prices.py
        def net_price(old_argument): pass
        //- open prices.py
        def net_price(new_argument): pass
        //- open unsaved.py
        def gross_price(net): pass
        //- main.py
        from prices import net_price
        from unsaved import gross_price
        net_price(gross_price($0
    """)
    assert urgent(context) == {
        "prices.py": "def net_price(new_argument): ...",
        "unsaved.py": "def gross_price(net): ...",
    }
    assert "old_argument" not in text_of(context)


def test_a_buffer_outranks_equally_similar_code_on_disk(project):
    context = project.check("""
        //- a.txt
        connect database pool
        from the disk
        //- open z.txt
        connect database pool
        from the editor
        //- main.txt
        connect database pool
        $0
    """)
    assert [snippet.path for snippet in context.snippets] == ["a.txt", "z.txt"]


def test_buffers_work_with_no_repository(project):
    buffers = [Buffer("file:///far/away/prices.py", "def net_price(gross):\r\n    pass\r\n")]
    text = "from prices import net_price\nnet_price("
    query = Query(text, len(text), "file:///far/away/main.py", buffers=buffers)
    context = project.repositories.retrieve(query, 100, count_tokens)
    assert urgent(context) == {"prices.py": "def net_price(gross): ..."}
    assert (context.repo_name, context.path) == (None, "main.py")


def test_client_snippets_are_kept_once_and_cut_to_fit(project):
    sent = Snippet("lib/a.py", "\n".join(f"value_{n} = {n}" for n in range(500)), "declaration")
    context = project.ask("main.py", "$0", budget=60, client_snippets=[sent, sent])
    (snippet,) = context.snippets
    assert (snippet.path, snippet.reason) == ("lib/a.py", "declaration")
    assert snippet.text.startswith("value_0 = 0\n") and sent.text.startswith(snippet.text)


def test_scrolled_out_imports_and_signatures_come_last(project):
    top = "import os\nclass Till(Base):\n    def run(self, cart: Cart):\n"
    text = top + "        step()\n" * 50 + "        $0"
    context = project.ask("main.py", text, window_start=len(top) + 150)
    assert context.snippets[-1].path == "main.py"
    assert context.snippets[-1].text == top.strip()
    assert project.ask("main.py", text).snippets == ()


def test_a_scrolled_out_definition_comes_from_the_editor_and_not_the_disk(project):
    project.index({"main.py": "def helper(stale): pass\n"})
    text = "def helper(fresh): pass\n" + "pass\n" * 50 + "helper($0"
    context = project.ask("main.py", text, window_start=100)
    assert urgent(context) == {"main.py": "def helper(fresh): ..."}


def test_the_stale_copy_changes_nothing(project):
    methods = "".join(f"    def action_{n}(self): pass\n" for n in "abcdefghijkl")
    user = "cart = Cart()\ncart.action_b()\n"
    project.index({"cart.py": f"class Cart:\n{methods}", "user.py": user})
    text = "from cart import Cart\ncart = Cart()\n$0"
    contexts = set()
    for stale in (None, "", "cart.action_c()\n", "cart.action_k()\ndef action_z(): pass\n"):
        project.index({} if stale is None else {"main.py": text.replace("$0", stale)})
        contexts.add(tuple(project.ask("main.py", text, budget) for budget in (40, 70, 1024)))
    assert len(contexts) == 1
    assert "action_b" in text_of(contexts.pop()[0])


def test_a_file_that_changed_since_indexing_is_read_again(project):
    project.index({"a.py": "def first(old): pass\n", "b.py": "def second(old): pass\n"})
    write(project.root, {"a.py": "def first(brand_new): pass\n"})
    (project.root / "b.py").unlink()
    context = project.ask("main.py", "from a import first\nfrom b import second\nfirst(second($0")
    assert definitions_of(context) == {"a.py": "def first(brand_new): ..."}
    assert "old" not in text_of(context)


def test_no_budget_still_names_the_repository_and_the_path(project):
    context = project.check(f"{PRICES}    //- shop/é m.py\n    from shop import net\n    $0", 0)
    assert (context.snippets, context.repo_name, context.path) == ((), "shop", "shop/é m.py")


def test_threads_get_the_same_answer(project):
    project.index(PRICES)
    text = "import shop\nx = shop.$0"
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        contexts = set(pool.map(lambda _: project.ask("main.py", text), range(32)))
    assert len(contexts) == 1
    assert "def vat_rate(country): ..." in text_of(contexts.pop())


def test_a_huge_document_keeps_its_imports_and_its_scope(project):
    project.index({"cart.py": "class Cart:\n    def add(self): pass\n"})
    filler = "def filler():\n    return 1\n" * 20_000
    text = f"from cart import Cart\n{filler}def run(cart: Cart):\n    cart.$0\n{filler}"
    assert "def add(self): ..." in urgent(project.ask("main.py", text))["cart.py"]


PIECES = st.sampled_from(
    [
        *"\"'`()[]{}<>.*%_\\:;=\n\t\0\ud800é中 ",
        *("import shop\n", "from shop import net\n", "net", "shop.", "class A(", "def f(", "->"),
        *(" NEAR(", " OR ", " AND ", "'; DROP TABLE files; --", "use ", "self.", "new "),
    ]
)


@settings(
    max_examples=250,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    text=st.lists(PIECES, max_size=30).map("".join),
    name=st.lists(PIECES, max_size=3).map("".join),
    extension=st.sampled_from([".py", ".ts", ".rs", ".rb", ".go", ".php", ".cpp", ".kt", ""]),
    cursor=st.integers(-3, 200),
    window=st.integers(-3, 200),
    budget=st.integers(0, 150),
)
def test_any_text_is_only_text_and_stays_within_budget(
    project, text, name, extension, cursor, window, budget
):
    if not project.repositories.status():
        project.index(PRICES)
    query = Query(
        text,
        cursor,
        f"{project.root}/{name}{extension}",
        window_start=window,
        buffers=[Buffer(f"{name}b{extension}", text)],
        client_snippets=[Snippet(name, text[::-1], "sent")],
    )
    context = project.repositories.retrieve(query, budget, count_tokens)
    assert sum(count_tokens(f"{s.path}\n{s.text}") + 3 for s in context.snippets) <= budget
    assert not any("could not be read" in note for note in context.notes)
    assert "\ud800" not in text_of(context)


def test_decomposed_accents_stay_inside_a_name(project):
    name = "e\u0301te\u0301_prix"
    project.index({"a.py": f"def {name}(): pass\n"})
    assert urgent(project.ask("main.py", f"import a\na.{name}($0")) == {
        "a.py": f"def {name}(): ..."
    }


def test_a_file_that_takes_too_long_to_parse_still_gives_similar_code(project, monkeypatch):
    monkeypatch.setattr("indexers.languages.grammars._MAX_SECONDS", -1)
    status = project.index({"slow.py": "def connect_pool(): pass\n" * 500})
    assert (status.n_indexed, status.n_definitions) == (1, 0)
    assert "def connect_pool" in text_of(project.ask("main.py", "connect_pool\n$0"))


def test_a_c_typedef_keeps_its_name_and_an_enum_its_commas(project):
    context = project.check("""
        //- shapes.h
        typedef struct { int width; } box_t;
        enum side { LEFT, RIGHT };
        //- main.c
        #include "shapes.h"
        int run(box_t box) { return LEFT + box.$0
    """)
    assert "typedef struct box_t {\n    int width;\n}" in urgent(context)["shapes.h"]
    assert "enum side {\n    LEFT,\n" in urgent(context)["shapes.h"]


def test_a_reopened_ruby_class_has_the_members_of_both_files(project):
    context = project.check("""
        //- a.rb
        class Parser
          def add_text(text); end
        end
        //- b.rb
        class Parser
          def parse_link
            self.$0
          end
        end
    """)
    assert urgent(context) == {"a.rb": "class Parser\n  def add_text(text); end\nend"}


def test_go_methods_are_found_among_many_types_of_one_name(project):
    files = {f"p{n:02}/c.go": "package p\ntype Client struct{ id int }\n" for n in range(80)}
    project.index(files | {"p79/m.go": "package p\nfunc (c *Client) Dial() {}\n"})
    context = project.ask("p79/main.go", "package p\nfunc run(c *Client) {\n\tc.$0\n}")
    assert urgent(context)["p79/m.go"] == "func (c *Client) Dial()"


def test_a_use_of_the_likely_definition_is_shown_and_an_import_of_it_is_not(project):
    padding = "".join(f"step_{n}()\n" for n in range(30))
    context = project.check(f"""
        //- prices.py
        def net_price(gross, rate): pass
        //- report.py
        from prices import net_price
        {padding.replace(chr(10), chr(10) + " " * 8)}
        shown = net_price(amount, rate=LOCAL_RATE)
        //- main.py
        from prices import net_price
        amount = 3
        cost = $0
    """)
    uses = [each.text for each in context.snippets if "net_price" in each.reason]
    assert any("net_price(amount, rate=LOCAL_RATE)" in text for text in uses)
    assert not any("import" in text for text in uses)


def test_the_open_file_is_quoted_only_where_the_prompt_does_not_reach(project):
    padding = "".join(f"step {n}\n" for n in range(40))
    text = f"open_tunnel remote_host\nwait_for_port 5432\n{padding}open_tunnel remote_host\n$0"
    project.index({"run.sh": text.replace("5432", "1111")})
    assert "5432" in text_of(project.ask("run.sh", text, window_start=text.index("step 30")))
    assert text_of(project.ask("run.sh", text, window_start=0, window_end=len(text))) == ""


@pytest.mark.parametrize(
    "binding",
    [
        "let Some(mut found) = store.find() else { return };\n    found.$0;",
        "if let Some(ref found) = store.find() {\n        found.$0;\n    }",
        "match store.find() {\n        Some(found) => {\n            found.$0;\n        }\n    }",
    ],
)
def test_rust_follows_patterns_and_deref(project, binding):
    project.index("""
        //- src/store.rs
        use crate::stream::Stream;
        pub struct Store;
        pub struct Handle;
        impl Store { pub fn find(&self) -> Option<Handle> { None } }
        impl Deref for Handle {
            type Target = Stream;
        }
        //- src/stream.rs
        pub struct Stream;
        impl Stream { pub fn notify(&self) {} }
    """)
    text = f"use crate::store::Store;\nfn run(store: &Store) {{\n    {binding}\n}}\n"
    snippets = project.ask("src/main.rs", text).snippets
    assert any("pub fn notify" in each.text for each in snippets if each.urgent)
