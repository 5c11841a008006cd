"""`[[old|new]]` is what the user types, and `{{old|new}}` all that must then be offered."""

import re

import pytest

from tests.indexers.project import parse
from tests.next_edit.typing import CHANGE

OFFERED = re.compile(r"\{\{(?!\{)(.*?)\|(.*?)\}\}(?!\})", re.DOTALL)
CASES = {
    "a local stays in its function": """
        //- a.py
        def price(order):
            [[total|amount]] = order.total
            {{total|amount}} += tax({{total|amount}})
            return show(total={{total|amount}})

        def other():
            total = 1
            return total
        """,
    "a parameter, from one of its uses": """
        //- a.go
        package a

        func Sum({{values|items}} []int) int {
        \tfor _, v := range [[values|items]] {
        \t\tuse(v, len({{values|items}}))
        \t}
        }

        func Other(values []int) { use(values) }
        """,
    "a function, across files and past a local of its name": """
        //- shop/tax.py
        def [[get_rate|rate_for]](zone):
            return 1

        def twice(zone):
            return 2 * {{get_rate|rate_for}}(zone)

        def unrelated(get_rate):
            return get_rate
        //- shop/my cart.py
        from shop.tax import {{get_rate|rate_for}}

        due = {{get_rate|rate_for}}("EU")
        """,
    "an added parameter": """
        //- a.py
        def send(message[[|, timeout]]):
            pass

        def run(timeout):
            send("one, two"{{|, timeout}})
            send(message=make(1, 2){{|, timeout=timeout}})
        """,
    "an added parameter with a default": """
        //- a.py
        def send(message[[|, timeout=5]]):
            pass

        send("one")
        """,
    "a removed parameter": """
        //- a.py
        class Mail:
            def send(self, to[[, retries|]], body):
                pass

        def run(mail):
            mail.send("a"{{, 3|}}, "b")
            mail.send(
                "a",
                {{retries=3,
                |}}body="b",
            )
        """,
    "reordered parameters": """
        //- src/a.rs
        pub fn join([[left: &str, right: HashMap<u8, u8>|right: HashMap<u8, u8>, left: &str]]) {}
        //- src/b.rs
        fn run() {
            join({{name(1, 2), table|table, name(1, 2)}});
        }
        """,
    "not a call of another type's function of that name": """
        //- src/a.rs
        struct A;
        impl A { fn new(a: u8[[|, mode: u8]]) {} }
        fn run(mode: u8) { A::new(1{{|, mode}}); Command::new(2); }
        """,
    "a first parameter in Go": """
        //- a.go
        package a

        func Load([[|ctx context.Context, ]]id int) {}

        func Run(ctx context.Context) {
        \tLoad({{|ctx, }}7)
        }
        """,
    "a parameter in Java": """
        //- A.java
        class A {
            int area(int width[[|, int height]]) { return 0; }
            int run(int height) { return area(2{{|, height}}); }
        }
        """,
    "a migration that moves expressions": """
        //- a.py
        a = [[prices.has_key(name)|name in prices]]
        b = [[stock.has_key(item)|item in stock]]
        if {{self.cache.has_key(key(1, 2))|key(1, 2) in self.cache}}:
            pass
        """,
    "a migration of a call": """
        //- a.js
        [[assert.equal(a, 1)|expect(a).toBe(1)]];
        [[assert.equal(b.c, "x")|expect(b.c).toBe("x")]];
        {{assert.equal(sum([1, 2]), 3)|expect(sum([1, 2])).toBe(3)}};
        """,
    "a repeated keyword argument": """
        //- a.py
        one = open(first[[|, encoding="utf-8"]])
        two = open(second[[|, encoding="utf-8"]])
        three = open(third.path(){{|, encoding="utf-8"}})
        four = open(fourth, encoding="utf-8")
        """,
    "a repeated line": """
        //- a_test.go
        package a

        func TestA(t *testing.T) {[[|
        \tt.Parallel()]]
        \tone()
        }

        func TestB(t *testing.T) {[[|
        \tt.Parallel()]]
        \ttwo()
        }

        func TestC(t *testing.T) {{{|
        \tt.Parallel()}}
        \tthree()
        }
        """,
    "an import from the standard library": """
        //- a.py
        import json{{|
        import os}}
        import sys

        print([[|os.getcwd()]])
        """,
    "an import of a definition": """
        //- src/shop/tax.py
        def rate_for(zone): ...
        //- src/shop/cart.py
        """
    + '"""Carts."""'
    + """{{|

        from shop.tax import rate_for}}

        due = [[1|rate_for("EU")]]
        """,
    "an import that joins a list": """
        //- a.tsx
        import { useMemo } from 'react'
        //- b.tsx
        import { useEffect, {{|useMemo, }}useState } from 'react'
        const a = [[1|useMemo(() => 1, [])]]
        """,
    "an import by a relative path": """
        //- src/util/money.ts
        export function formatPrice(n: number) {}
        //- src/ui/cart.ts
        import { h } from 'preact'{{|
        import { formatPrice } from '../util/money'}}
        const a = [[1|formatPrice(2)]]
        """,
    "an import in Go": """
        //- a.go
        package a

        import (
        \t"fmt"{{|
        \t"strings"}}

        \t"example.com/x"
        )

        func A() { fmt.Println([[x.B|strings.ToUpper(x.B)]]) }
        """,
    "an import in Rust": """
        //- src/a.rs
        {{|use std::collections::HashMap;
        }}use std::fmt;

        fn a() { let seen = [[1|HashMap::new()]]; }
        """,
    "no import for a name that is being defined": """
        //- b.py
        from c import time
        //- a.py
        def a():
            [[pass|time = now()
            return time.hour]]
        """,
    "nothing for a changed number": """
        //- a.py
        retries = [[3|5]]
        columns = 3
        """,
}


@pytest.mark.parametrize("eol", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
async def test_exactly_these_are_offered(editor, case, eol):
    editor.work(OFFERED.sub(r"\1", case), eol)
    await editor.accept_all()
    expected = parse(CHANGE.sub(r"\2", OFFERED.sub(r"\2", case)))
    texts = {path: editor.document(path).text for path in expected}
    assert texts == {path: text.replace("\n", eol) for path, text in expected.items()}
