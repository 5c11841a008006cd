"""Renames, written as `test_renames.py` describes. They are model-labelled."""
# ruff: noqa: E501

CASES = {
    "a function, and not a library's member of its name": """
        //- csv.ts
        export function [[parse]](text: string) { return JSON.parse(text) }
        //- index.ts
        export { «parse» } from './csv'
        export { «parse» as read } from './csv'
        //- main.ts
        import { «parse», read } from './index'
        import * as csv from './csv'
        «parse»(csv.«parse»('parse'), read(), Date.parse(''))
        //- other.ts
        import { parse } from 'yaml'
        parse('')
        """,
    "a function, and not a module's that is called the same": """
        //- shop/__init__.py
        from .store import «load»
        __all__ = ["«load»"]
        //- shop/store.py
        def [[load]](path): ...
        //- api.py
        from shop.store import «load» as «load»
        //- a.py
        import json
        json.load(open("load"))
        //- b.py
        import shop.store
        from shop import «load», store as s
        «load»(shop.store.«load»(1), s.«load»(2))
        """,
    "a method, by its receiver's type": """
        //- a.py
        class Cart:
            def [[total]](self): ...
            def show(self): return self.«total»()
        class Big(Cart):
            def «total»(self): return super().«total»()
        class Other:
            def total(self): ...
        def make() -> "Cart": ...
        def run(carts: list[Cart], unknown, other: Other | None):
            print("é😀", make().«total»(), Big().«total»(), other.total(), unknown.total())
            return [each.«total»() for each in carts]
        """,
    "a field, and not the parameter that it is set from": """
        //- a.py
        class Box:
            def __init__(self, size):
                self.[[size]] = size
        print(Box(size=1).«size»)
        """,
    "a parameter, with the keywords that name it": """
        //- a.py
        size = 3
        def box([[size]]=size):
            return other(size=«size»)
        //- b.py
        from a import box
        box(«size»=1)
        """,
    "a property, with the keys that are typed by it": """
        //- a.tsx
        interface Props { [[title]]: string }
        function Card({ «title|renamed: title» }: Props) { return <p title={title}>title</p> }
        const all: Props[] = [{ «title»: 'a' }]
        const loose = { title: 1 }
        all.map((each) => <Card «title»={each.«title» + loose.title} />)
        """,
    "not the other type of a union, nor a member that is declared anew": """
        //- a.ts
        interface A { [[size]]: number }
        interface B { size: number }
        interface C extends Omit<A, 'size'> { size: string }
        function f(either: A | B, b: B) { return either.«size» + b.size }
        """,
    "a variable that is given another name in a pattern": """
        //- a.js
        const { title[[|: heading]] } = page
        show(«title|heading», page.title)
        """,
    "CommonJS": """
        //- a.js
        function [[parse]]() {}
        module.exports = { «parse» }
        //- b.js
        const { «parse» } = require('./a')
        const a = require('./a')
        «parse»(a.«parse»)
        """,
    "one import in place of another": """
        //- a.py
        def old(): ...
        def new(): ...
        //- b.py
        from a import [[old|new]]
        «old|new»()
        //- c.py
        from a import old
        """,
    "nothing for a use of another variable": """
        //- a.py
        def f(low, high):
            print([[low|high]])
            return low
        """,
    "nothing for a member of an unknown type": """
        //- a.js
        a.[[parse]](1); b.[[parse]](2)
        JSON.parse(3)
        """,
    "nothing with no grammar": """
        //- a.pl
        sub a { my $[[count]] = 0;
        print $[[count]]; }
        sub b { my $count = 1;
        print $count; }
        """,
    "callers in components": """
        //- money.ts
        export function [[format]](n: number) {}
        //- Price.vue
        <script setup lang="ts">
        import { «format» } from './money'
        </script>
        <template><p :title="«format»(1)" :class="{ format: a.format }">format {{ «format»(2) }}</p></template>
        //- Old.vue
        <template><p>{{ format(2) }}</p></template>
        <script>
        import { «format» } from './money'
        export default { methods: { «format|format: renamed» } }
        </script>
        //- Price.svelte
        <script>import { «format» } from './money'</script>
        {#if «format»(1)}<p>format {«format»(2)}</p>{/if}
        //- price.astro
        ---
        import { «format» } from './money'
        ---
        <p>format {«format»(2)}</p>
        """,
    "not a template's own variable": """
        //- A.vue
        <script setup>
        const [[item]] = 1
        log(«item»)
        </script>
        <template><p v-for="item in items">{{ item }}</p></template>
        """,
    "a script in a page": """
        //- a.html
        <p id="count">count</p>
        <script>let [[count]] = 0</script>
        <script>«count» += 1</script>
        """,
    "Ruby in ERB": """
        //- a.html.erb
        <% items.each do |[[item|entry]]| %>
          <p class="item"><%= «item|entry».name %></p>
        <% end %>
        """,
    "a fence": """
        //- a.md
        The total:

        ```python
        [[total]] = 1
        print(«total»)
        ```

        ```sh
        echo total
        ```
        """,
    "a Go field and method across a package": """
        //- go.mod
        module example.com/shop
        //- cart/cart.go
        package cart
        type Cart struct{ Size int }
        func New() (*Cart, error) { return &Cart{Size: 1}, nil }
        //- cart/total.go
        package cart
        func (c *Cart) [[Total]]() int { return c.Size }
        //- main.go
        package main
        import "example.com/shop/cart"
        func main() { c, _ := cart.New(); c.«Total»(); other.Total() }
        """,
    "a Rust field, and not the method of its name": """
        //- src/cart.rs
        pub struct Cart { pub [[len]]: usize }
        impl Cart {
            pub fn new(len: usize) -> Self { Self { «len|renamed: len» } }
            pub fn len(&self) -> usize { self.«len» }
        }
        //- src/main.rs
        mod cart;
        use crate::cart::Cart;
        fn main() { let c = Cart::new(1); assert_eq!(c.«len», 1); c.len(); }
        """,
    "a Java method, and not its overload or field": """
        //- shop/Cart.java
        package shop;
        public class Cart { int size; int [[size]]() { return size; } int size(int a) { return «size»(); } }
        //- app/Till.java
        package app;
        import shop.Cart;
        class Till { void run(Cart cart, List<String> all) { cart.«size»(); cart.size(1); all.size(); } }
        """,
    "a C function, through its header": """
        //- cart.h
        int «total»(int total);
        //- cart.c
        #include "cart.h"
        int [[total]](int n) { return n; }
        //- main.c
        #include "cart.h"
        int main() { return «total»(1); }
        //- other.c
        static int total(void) { return 1; }
        """,
    "a Lua module's function": """
        //- cart.lua
        local M = {}
        function M.[[total]]() return M.«total» end
        return M
        //- main.lua
        local cart = require("cart")
        cart.«total»(other.total)
        """,
}

_ECMASCRIPT = """
    function a([[n]]) { const f = (n) => n; return `n ${«n»}` + o.n + f({ n: «n» }) }
    function b(n) { return n }
    """
_C = """
    int a(int [[n]]) { s->n = «n»; { int n = 1; g(n); } return f("n", «n»); }
    int b(int n) { return n; }
    """
_SOURCES = {
    "javascript a.js": _ECMASCRIPT,
    "typescript a.ts": _ECMASCRIPT,
    "tsx a.tsx": _ECMASCRIPT,
    "c a.c": _C,
    "cpp a.cpp": """
    class A { int [[n]]; A(int m) : «n»(m) {} int f(int n); int g(); };
    int A::f(int n) { return n + this->«n»; }
    int A::g() { return «n»; }
    """,
    "python a.py": """
    def a([[n]]):
        def inner():
            nonlocal «n»
            «n» = f"n {«n»}"
        return lambda n: n, [n for n in «n»], o.n
    """,
    "go a.go": """
    package a
    func a([[n]] int) int { if n := «n» + 1; n > 0 { g(n) }; m, «n» := f(); return T{n: «n»}.n }
    func b(n int) int { return n }
    """,
    "rust a.rs": """
    fn a([[n]]: u8) { println!("n {«n»}", o.n); f(S { «n|n: renamed» }); let n = «n» + 1; g(n); }
    """,
    "java A.java": """
    class A { int n; void a(int [[n]]) { this.n = «n»; n(«n»); } int b() { return n; } }
    """,
    "kotlin a.kt": """
    fun a([[n]]: Int) {
        f(n = «n», o.n, "n $«n»")
        xs.map { n -> n }
    }
    """,
    "csharp A.cs": """
    class A { int n; void M(int [[n]]) { this.n = «n»; F(n: «n», new B { n = «n» }); } int G() => n; }
    """,
    "ruby a.rb": """
    def a([[n]])
      xs.each { |x| «n» = o.n + x }
      xs.each { |n| n }
      f(n: «n», m: "n #{«n»}")
    end
    def b; n = 1; end
    """,
    "php a.php": """
    <?php
    function a($[[n]]) { $f = function () { $n = 1; }; $g = function () use ($«n») { return $«n»; };
      return n($o->n, "n $«n»"); }
    """,
    "lua a.lua": """
    local function a([[n]])
      f({ n = «n», [«n»] = o.n })
      local n = «n» + 1
      return n
    end
    """,
    "shell a.sh": """
    a() {
      local [[n]]=1
      «n»=$((«n» + 1)); echo n "$«n» ${«n»}" '$n'
    }
    b() { local n=2; echo $n; }
    """,
    "swift a.swift": r"""
    func a(_ [[n]]: Int) { f(n: «n», o.n, "n \(«n»)", .n); xs.map { n in n } }
    """,
    "scala a.scala": """
    object A { def a([[n]]: Int) = { f(n = «n», o.n, s"n $«n»"); xs.map(n => n) } }
    """,
    "dart a.dart": """
    void a(int [[n]]) { f(n: «n», m: o.n, k: 'n $«n»'); xs.map((n) => n); }
    void b(int n) { f(n); }
    """,
    "elixir a.ex": """
    defmodule A do
      def a(%{n: [[n]]}) do
        f(«n», o.n, n: "n #{«n»}")
        n = «n» + 1
        n
      end
      def b(n), do: n
    end
    """,
    "zig a.zig": """
    fn a([[n]]: u8) u8 { f(.{ .n = «n» }, o.n); return «n»; }
    fn b(n: u8) u8 { return n; }
    """,
    "julia a.jl": """
    function a([[n]]::Int)
      f(o.n, "n $«n»", n = «n»)
      map(n -> n, «n»)
    end
    b(n) = n
    """,
    "powershell a.ps1": """
    function A($[[n]]) { Write-Host -n "n $«n»" $o.n; return $«n» }
    function B($n) { return $n }
    """,
    "css a.css": """
    :root { --main-[[color]]: red; }
    a { color: var(--main-«color»); background: var(--color); }
    """,
    "hcl a.tf": """
    variable "[[n]]" {}
    locals {
      n = "n ${var.«n»}"
      m = local.n
    }
    """,
}
BY_LANGUAGE = {
    key.split()[0]: f"\n    //- {key.split()[1]}{source}" for key, source in _SOURCES.items()
}
