"""Each language finds an inherited member through a receiver's type, in code cut off mid-line.

A decoy type has members too, so a look-up by name alone would credit them to the receiver.
"""

import pytest

from indexers import language_of
from indexers.languages import LANGUAGES
from tests.indexers.project import definitions_of, parse, text_of
from tests.indexers.test_more_languages import DEFINITIONS

CASES = {
    "python": (
        '''
        //- store/base.py
        class Base:
            def total(self, tax: float = 0.0) -> int:
                """Adds it all up.

                More detail."""
                return hidden_body
        //- store/cart.py
        from .base import Base
        class Cart(Base):
            def add(self, item):  # a remark
                hidden_body()
        class Decoy:
            def wrong(self): pass
        //- main.py
        from store.cart import Cart
        def run():
            cart = Cart()
            print(cart.$0
            done()
        ''',
        "    def add(self, item): ...",
        '    def total(self, tax: float = 0.0) -> int:\n        """Adds it all up."""',
    ),
    "javascript": (
        """
        //- base.js
        class Base {
          /** Adds it all up. */
          total(tax = 0) { return hidden_body }
        }
        module.exports = Base
        //- cart.js
        const Base = require('./base')
        export class Cart extends Base {
          add(item) { hidden_body() }
        }
        export class Decoy { wrong() {} }
        //- main.jsx
        import { Cart } from './cart.js'
        export function View() {
          const cart = new Cart()
          return <div>{cart.$0
        }
        """,
        "export class Cart extends Base {\n  add(item);\n}",
        "  // Adds it all up.\n  total(tax = 0);",
    ),
    "typescript": (
        """
        //- src/base.ts
        export abstract class Base<T> {
          /**
           * Adds it all up.
           * @param tax in percent
           */
          total(tax: number): number { return hidden_body }
        }
        //- src/cart.ts
        import { Base } from './base'
        export class Cart extends Base<string> {
          async add(item: string): Promise<void> { hidden_body() }
        }
        export class Decoy { wrong() {} }
        //- src/main.ts
        import type { Cart } from './cart'
        class Till {
          constructor(private readonly cart: Cart) {}
          run() {
            if (this.cart?.$0
          }
        }
        """,
        "  async add(item: string): Promise<void>;",
        "  // Adds it all up.\n  total(tax: number): number;",
    ),
    "tsx": (
        """
        //- src/model/cart.ts
        interface Base { total(tax: number): number }
        export interface Cart extends Base { items: string[] }
        export interface Decoy { wrong(): void }
        //- src/ui/view.tsx
        import { Cart } from '@/model/cart'
        export const View = (cart: Cart) => {
          const title = <b>Cart</b>
          return <div>{cart.$0
        }
        """,
        "  items: string[]",
        "  total(tax: number): number;",
    ),
    "go": (
        """
        //- store/base.go
        package store
        type Base struct{}
        // Total adds it all up.
        func (b *Base) Total(tax int) int { return hidden_body }
        //- store/cart.go
        package store
        type Cart struct {
            Base
        }
        type Decoy struct{}
        func (d Decoy) wrong() {}
        func NewCart() (*Cart, error) { return hidden_body }
        //- store/add.go
        package store
        func (c *Cart) Add(item string) { hidden_body() }
        //- main.go
        package main
        import "example.com/acme/shop/store"
        func main() {
            cart, err := store.NewCart()
            if cart.$0
            }
        }
        """,
        "func (c *Cart) Add(item string)",
        "// Total adds it all up.\nfunc (b *Base) Total(tax int) int",
    ),
    "rust": (
        """
        //- src/store/base.rs
        pub trait Base {
            /// Adds it all up.
            #[inline]
            fn total(&self, tax: u32) -> u32 { hidden_body }
        }
        //- src/store/mod.rs
        mod base;
        use self::base::Base;
        pub struct Cart<T>(T);
        impl<T> Cart<T> {
            pub fn open() -> Result<Self, ()> { hidden_body }
            pub fn add(&mut self, item: T) { hidden_body() }
        }
        impl<T> Base for Cart<T> {}
        pub struct Decoy;
        impl Decoy { fn wrong(&self) {} }
        //- src/main.rs
        use crate::store::{self, Cart as Basket};
        fn main() {
            let mut cart = Basket::open()?;
            cart.$0
        """,
        "    pub fn add(&mut self, item: T);",
        "    // Adds it all up.\n    fn total(&self, tax: u32) -> u32;",
    ),
    "java": (
        """
        //- src/shop/store/Base.java
        package shop.store;
        public class Base {
            /** Adds it all up. */
            @Deprecated
            public int total(int tax) { return hidden_body; }
        }
        //- src/shop/store/Cart.java
        package shop.store;
        public class Cart extends Base {
            public void add(String item) throws Exception { hidden_body(); }
        }
        class Decoy { void wrong() {} }
        //- src/shop/Main.java
        package shop;
        import shop.store.Cart;
        class Main {
            private Cart cart;
            void run() {
                cart.$0
            }
        }
        """,
        "    public void add(String item) throws Exception;",
        "    // Adds it all up.\n    public int total(int tax);",
    ),
    "kotlin": (
        """
        //- store/Base.kt
        package shop.store
        open class Base {
            /** Adds it all up. */
            fun total(tax: Int): Int = hidden_body
        }
        //- store/Things.kt
        package shop.store
        class Cart(val owner: String) : Base() {
            fun add(item: String) { hidden_body() }
        }
        class Decoy {
            fun wrong() {}
        }
        //- Main.kt
        package shop
        import shop.store.*
        fun main() {
            val cart = Cart("me")
            cart.$0
        }
        """,
        "    fun add(item: String)",
        "    // Adds it all up.\n    fun total(tax: Int): Int",
    ),
    "c": (
        """
        //- include/cart.h
        typedef struct cart {
            int n_items;
            char *owner;
        } cart_t;
        struct decoy { int wrong; };
        //- main.c
        #include "cart.h"
        int run(cart_t *cart) {
            return cart->$0
        }
        """,
        "    int n_items;",
        "    char *owner;",
    ),
    "cpp": (
        """
        //- base.hpp
        namespace shop {
        class Base {
         public:
          // Adds it all up.
          virtual int total(int tax) const { return hidden_body; }
        };
        }
        //- cart.h
        #include "base.hpp"
        class Cart : public shop::Base {
         public:
          void add(const std::string &item);
        };
        class Decoy { void wrong(); };
        //- main.cpp
        #include "cart.h"
        void run(std::unique_ptr<Cart> &cart) {
          cart->$0
        }
        """,
        "    void add(const std::string &item);",
        "    // Adds it all up.\n    virtual int total(int tax) const;",
    ),
    "csharp": (
        """
        //- Store/Base.cs
        namespace Shop.Store;
        public class Base {
            /// <summary>
            /// Adds it all up.
            /// </summary>
            public int Total(int tax) => hidden_body;
        }
        //- Store/Cart.cs
        namespace Shop.Store {
            public class Cart : Base {
                public void Add(string item) { hidden_body(); }
            }
            class Decoy { void wrong() {} }
        }
        //- Main.cs
        using Shop.Store;
        class Main {
            void Run() {
                var cart = new Cart();
                cart.$0
            }
        }
        """,
        "    public void Add(string item);",
        "    // Adds it all up.\n    public int Total(int tax);",
    ),
    "ruby": (
        """
        //- lib/base.rb
        module Sums
          # Adds it all up.
          def total(tax = 0)
            hidden_body
          end
        end
        //- lib/cart.rb
        module Store
          class Cart
            include Sums
            def add?(item)
              hidden_body
            end
          end
          class Decoy
            def wrong; end
          end
        end
        //- main.rb
        class Till
          def initialize
            @cart = Store::Cart.new
          end
          def run
            if @cart.$0
        """,
        "  def add?(item); end",
        "  # Adds it all up.\n  def total(tax = 0); end",
    ),
    "php": (
        r"""
        //- src/Store/Base.php
        <?php
        namespace Shop\Store;
        class Base {
            /** Adds it all up. */
            public function total(int $tax): int { return hidden_body(); }
        }
        //- src/Store/Cart.php
        <?php
        namespace Shop\Store;
        class Cart extends Base {
            public function add(string $item) { hidden_body(); }
        }
        class Decoy { function wrong() {} }
        //- src/Till.php
        <?php
        namespace Shop;
        use Shop\Store\{Cart as Basket};
        class Till {
            public function __construct(private Basket $cart) {}
            public function run() {
                $this->cart->$0
            }
        }
        """,
        "    public function add(string $item);",
        "    // Adds it all up.\n    public function total(int $tax): int;",
    ),
}


def test_every_language_has_a_case():
    assert {*CASES, *DEFINITIONS} == {each.name for each in LANGUAGES if each.is_programming}


@pytest.mark.parametrize("name", CASES)
def test_members_of_the_receiver_are_urgent(project, name):
    fixture, *headers = CASES[name]
    context = project.check(fixture)
    urgent = "\n".join(snippet.text for snippet in context.snippets if snippet.urgent)
    for header in headers:
        assert header in urgent
    assert "hidden_body" not in "\n".join(definitions_of(context).values())
    reasons = [part for snippet in context.snippets for part in snippet.reason.split("; ")]
    assert not any("wrong" in reason and "before the cursor" in reason for reason in reasons)


@pytest.mark.parametrize("name", CASES)
def test_members_of_receivers_in_scope_are_there_at_the_start_of_the_line(project, name):
    fixture, *headers = CASES[name]
    line = next(line for line in fixture.split("\n") if "$0" in line)
    context = project.check(fixture.replace(line.lstrip(), "$0"))
    shown = "\n".join(definitions_of(context).values())
    # One that similar code shows as it is written is not given again as a header.
    as_written = text_of(context)
    for line in "\n".join(headers).split("\n"):
        start = line.strip().removesuffix("; end").rstrip(" ;.")
        assert line in shown or start in as_written or "it all up" in line
    assert not any(snippet.urgent for snippet in context.snippets)


@pytest.mark.parametrize("name", CASES)
def test_a_file_cut_anywhere_still_gets_context(project, name):
    files = parse(CASES[name][0])
    project.index(files)
    for path, text in files.items():
        text = text.replace("$0", "")
        for cut in range(0, len(text), 23):
            assert project.ask(path, f"{text[:cut]}$0").path == path


@pytest.mark.parametrize(
    ("location", "language_id", "expected"),
    [
        ("file:///c%3A/src/App.TSX", None, "tsx"),
        ("app.tsx", "typescript", "tsx"),
        ("untitled:Untitled-1", "python", "python"),
        ("script", "ruby", "ruby"),
        ("a.go", "plaintext", "go"),
        (None, "javascriptreact", "javascript"),
        ("notes.md", None, "markdown"),
        ("App.vue", "html", "vue"),
        ("init.el", None, None),
        (None, None, None),
    ],
)
def test_language_of(location, language_id, expected):
    language = language_of(location, language_id)
    assert (language and language.name) == expected


def test_a_language_parses_and_knows_its_comment():
    python = language_of("a.py", None)
    assert python.line_comment == "#"
    assert python.parse(b"x = (").root_node.has_error
