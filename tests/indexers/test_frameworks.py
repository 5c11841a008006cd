"""Names that a framework's calls, schemas, templates and strings define."""

import pytest

from completion.workspace.document import Document
from completion.workspace.workspace import Workspace
from indexers import Buffer, Query
from indexers.context import Hint
from tests.indexers.project import commit_all, count_tokens, git, text_of, write

RAILS = """
    //- db/schema.rb
    # This file is auto-generated from the current state of the database.
    ActiveRecord::Schema[7.1].define(version: 2024_01_01) do
      create_table "boats", force: :cascade do |t|
        t.string "hull_number", limit: 20, null: false
        t.index ["hull_number"], name: "by_hull"
      end
      create_table "crew_members" do |t|
        t.date "hired_on"
      end
    end
    //- db/migrate/2019_rename.rb
    class Boat < ActiveRecord::Base
      def old_tonnage; end
    end
    //- app/models/boat.rb
    class Boat < ApplicationRecord
      has_many :crew_members, dependent: :destroy
      belongs_to :skipper, class_name: "CrewMember"
      scope :afloat, -> { where(sunk: false) }
      scope :built_after, ->(year) { where(year: year..) }
    end
    //- app/models/crew_member.rb
    class CrewMember < ApplicationRecord
    end
    //- app/controllers/races_controller.rb
    class RacesController < ApplicationController
      def show
        @winner = Boat.afloat.find(params[:id])
      end
    end
    //- config/routes.rb
    Rails.application.routes.draw do
      resources :boats
      get "/harbour/map" => "harbour#map", as: :harbour_map
    end
    //- config/locales/en.yml
    en:
      races:
        show:
          heading: Results
    //- config/locales/de.yml
    de:
      races:
        show:
          heading: Ergebnisse
    //- spec/factories/boats.rb
    FactoryBot.define do
      factory :racing_boat do
        trait :capsized do
        end
      end
    end
"""
DJANGO = """
    //- fleet/models.py
    from django.db import models
    class Harbour(models.Model):
        berth_count = models.IntegerField()
    //- boats/models.py
    from django.db import models
    from fleet.models import Harbour
    class Boat(models.Model):
        home = models.ForeignKey(Harbour, related_name="moored_boats", on_delete=models.CASCADE)
    //- fleet/urls.py
    urlpatterns = [path("harbours/<int:pk>/", views.detail, name="harbour-detail")]
"""
LARAVEL = """
    //- database/migrations/2024_create_boats.php
    <?php
    return new class extends Migration {
        public function up() {
            Schema::create('boats', function (Blueprint $table) {
                $table->string('hull_number')->nullable();
                $table->index('by_hull');
            });
        }
    };
    //- app/Models/Boat.php
    <?php
    namespace App\\Models;
    class Boat extends Model {
        public function engine() { return $this->hasOne(Motor::class); }
    }
    //- app/Models/Motor.php
    <?php
    namespace App\\Models;
    class Motor extends Model {
        public function horsePower() { return 1; }
    }
    //- config/harbour.php
    <?php
    return [
        'fees' => [
            'per_night' => 12,
        ],
    ];
"""
SPRING = """
    //- src/main/java/app/BoatController.java
    class BoatController {
        @GetMapping("/boats/{id}/crew")
        String crew() { return ""; }
    }
    //- src/main/resources/application.yml
    harbour:
      fee-per-night: 12
"""
COMPONENTS = """
    //- src/BoatCard.vue
    <script setup lang="ts">
    interface Props {
      hullNumber: string
    }
    defineProps<Props>()
    </script>
    //- src/CrewList.vue
    <script>
    export default { props: { crewSize: Number }, data() { return {} } }
    </script>
    //- src/Flag.svelte
    <script>
    let { country, size = 2 } = $props();
    </script>
    //- src/Sail.svelte
    <script>
    export let sailArea = 0;
    </script>
"""
OTHERS = """
    //- prisma/schema.prisma
    model Boat {
      hullNumber String @unique
    }
    //- cmake/helpers.cmake
    function(add_boat_test name sources)
    endfunction()
    //- infra/variables.tf
    variable "harbour_region" {
      type = string
    }
    resource "aws_subnet" "quay" {
    }
    //- include/base.h
    class BOATS_EXPORT Vessel {
     public:
      BOATS_API void drop_anchor(int depth) BOATS_NOEXCEPT;
    };
    class __A(16) DLL final : public Vessel {};
    class DLLSPEC Ferry final : public Vessel {};
    //- tables.py
    class Boat(Base):
        skipper = relationship("Person", backref="boats_led")
    class Person(Base):
        licence_number = Column(String)
"""
PHP_METHOD = "<?php\nuse App\\Models\\Boat;\nfunction f(Boat $b) {\n    %s$0\n}\n"


@pytest.mark.parametrize(
    ("files", "path", "text", "wanted", "unwanted"),
    [
        (RAILS, "app/a.rb", "Boat.afloat.$0", "scope :built_after, ->(year)", None),
        (RAILS, "app/a.rb", "b = Boat.first\nb.$0", 't.string "hull_number"\n', "by_hull"),
        (RAILS, "app/a.rb", "Boat.first.crew_members.last.$0", 't.date "hired_on"', None),
        (RAILS, "app/a.rb", "Boat.first.skipper.$0", 't.date "hired_on"', None),
        (RAILS, "app/views/races/show.html.erb", "<%= @winner.$0 %>", "has_many :crew_m", None),
        (RAILS, "app/views/races/show.html.erb", '<%= t(".$0") %>', "heading: Results", "Ergeb"),
        (RAILS, "app/a.rb", "redirect_to $0", "as: :harbour_map", None),
        (RAILS, "spec/a_spec.rb", "create(:$0", "factory :racing_boat do\n    trait :caps", None),
        (DJANGO, "v.py", "from boats.models import Boat as B\nB.objects.home.$0", "berth", None),
        (DJANGO, "v.py", "from fleet.models import Harbour\nHarbour().$0", "moored_boats", None),
        (DJANGO, "t/a.html", "{% block a %}\n{{ harbour.$0 }}", "berth_count", None),
        (DJANGO, "t/a.html", "<a href=\"{% url '$0", 'name="harbour-detail"', None),
        (LARAVEL, "app/a.php", PHP_METHOD % "$b->", "$table->string('hull_number')", None),
        (LARAVEL, "app/a.php", PHP_METHOD % "$b->engine->", "function horsePower()", None),
        (LARAVEL, "app/a.php", PHP_METHOD % "config('harbour.fees.", "'per_night' => ...", None),
        (SPRING, "src/test/ApiTest.java", 'class A { void a() { get("$0', "/boats/{id}/crew", None),
        (SPRING, "src/main/A.java", 'class A {\n@Value("${$0', "  fee-per-night: ...", "12"),
        (COMPONENTS, "src/A.vue", "<template>\n<BoatCard $0\n</template>", "hullNumber", None),
        (COMPONENTS, "src/A.vue", "<script></script>\n<Flag/><crew-list $0\n", "crewSize", None),
        (COMPONENTS, "src/A.svelte", "<Flag $0", "{ country, size = 2 }", None),
        (COMPONENTS, "src/A.svelte", "<Sail $0", "export let sailArea", None),
        (OTHERS, "a.ts", "await prisma.boat.findMany({ where: {\nprisma.$0", "hullNumber", None),
        (OTHERS, "CMakeLists.txt", "$0", "function(add_boat_test name sources)", None),
        (OTHERS, "infra/a.tf", 'output "a" {\n  value = var.$0\n}', '"harbour_region"', None),
        (OTHERS, "a.cc", "void f(Ferry it) {\n  it.$0\n}", "void drop_anchor(int depth)", None),
        (OTHERS, "a.py", "from tables import Boat\nBoat().skipper.$0", "licence_number", None),
    ],
    ids=lambda value: "" if value is None or "//-" in value else value[-30:],
)  # fmt: skip
def test_the_line_gets_what_defines_its_names(project, files, path, text, wanted, unwanted):
    project.index(files)
    context = project.ask(path, text)
    # Similar code could hold it by chance in so small a project.
    urgent = "".join(f"{each.text}\n" for each in context.snippets if each.urgent)
    assert wanted in urgent
    assert unwanted is None or unwanted not in urgent


def test_a_migrations_stand_in_is_not_the_model(project):
    project.index(RAILS)
    assert "old_tonnage" not in project.ask("db/seeds.rb", "Boat.$0").members["Boat"].names


def test_of_many_keys_those_for_this_file_fit(project):
    sections = [f"  page{'abcdefghij'[n // 10]}{'abcdefghij'[n % 10]}" for n in range(100)]
    sections[60] = "  races"
    keys = "".join(f"{section}:\n    title: Title of {section.strip()}\n" for section in sections)
    project.index({"config/locales/en.yml": f"en:\n{keys}"})
    context = project.ask("app/views/races/show.html.erb", "<%= t('$0') %>", budget=100)
    assert "  races:\n    title: Title of races" in text_of(context)
    assert sum(count_tokens(f"{each.path}\n{each.text}") + 3 for each in context.snippets) <= 100


def test_keys_follow_an_open_file_and_obey_the_ignore_file(project):
    project.index(RAILS)
    edited = Buffer((project.root / "config/locales/en.yml").as_uri(), "en:\n  fresh: New\n")
    assert "fresh: New" in text_of(project.ask("a.rb", 't("$0', buffers=[edited]))
    project.index({".midlineignore": "config/locales/\n"})
    assert "heading" not in text_of(project.ask("a.rb", 't("$0'))


def test_one_set_of_english_texts_hides_no_other_set(project):
    project.index({"config/locales/en.yml": "hello: Hi", "web/locales/de.json": '"wait": "Warte"'})
    assert "Warte" in text_of(project.ask("web/a.js", "t('wa$0"))


def test_a_shortened_type_says_so_and_an_enum_comes_whole(project):
    methods = "".join(f"  void step{n}(int first, int second) {{}}\n" for n in range(40))
    project.index({
        "Kind.java": "enum Kind { CAT, DOG, HAMSTER }",
        "Pet.java": f"class Pet {{\n{methods}}}",
    })  # fmt: skip
    pet = text_of(project.ask("A.java", "class A { void f(Pet p) { p.$0 } }", budget=100))
    assert "    ...\n}" in pet
    kind = text_of(project.ask("A.java", "class A { Object k = Kind.CAT$0 }", budget=40))
    assert "    CAT,\n    DOG,\n    HAMSTER,\n}" in kind


def test_a_new_class_is_shown_its_neighbours_base(project):
    jobs = {f"jobs/{name}.rb": f"class {name.title()} < BaseJob\nend\n" for name in ("aa", "bb")}
    project.index(jobs | {"lib/base_job.rb": "class BaseJob\nend\n"})
    assert "## lib/base_job.rb" in text_of(project.ask("jobs/cc.rb", "class Cc < $0"))


def test_an_installed_class_brings_its_inherited_constructor(project):
    site = ".venv/lib/python3.12/site-packages"
    project.index({
        ".venv/pyvenv.cfg": "",
        f"{site}/lib/__init__.py": "from .base import Base\nclass Client(Base): pass\n",
        f"{site}/lib/base.py": "class Base:\n    def __init__(self, retries, timeout): pass\n",
    })  # fmt: skip
    context = project.ask("a.py", "from lib import Client\nClient($0")
    assert "def __init__(self, retries, timeout)" in text_of(context)


@pytest.mark.parametrize(
    ("module", "file", "declarations"),
    [
        ("mime", "mime/index.d.ts", "export = m;\ndeclare namespace m {\n%s\n}"),
        ("node:fs", "node/fs.d.ts", "declare module 'fs' {\nexport %s\n}"),
    ],
)
def test_a_whole_module_is_read_through_its_types(project, module, file, declarations):
    text = declarations % "function lookUp(name: string): string;"
    project.index({f"node_modules/@types/{file}": text})
    context = project.ask("a.ts", f'import * as x from "{module}";\nx.$0')
    assert "function lookUp(name: string): string;" in text_of(context)


def test_the_standard_library_is_read_for_the_cursors_line_only(project, tmp_path, monkeypatch):
    write(tmp_path, {
        "go/src/strings/cut.go": "package strings\nfunc Cut(s, sep string) bool { return true }\n",
        "rustup/toolchains/stable/lib/rustlib/src/rust/library/std/src/fs.rs": "pub fn copy() {}\n",
    })  # fmt: skip
    monkeypatch.setenv("GOROOT", str(tmp_path / "go"))
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path / "rustup"))
    project.index({"b.py": ""})
    assert "def shorten(text, width" in text_of(project.ask("a.py", "import textwrap\ntextwrap.$0"))
    assert project.ask("a.py", "import textwrap\n$0").snippets == ()
    go = 'package a\nimport "strings"\nfunc f() {\n\tstrings.$0\n}'
    assert "func Cut(s, sep string)" in text_of(project.ask("a.go", go))
    assert "pub fn copy()" in text_of(project.ask("a.rs", "use std::fs;\nfn f() {\n    fs::$0\n}"))


@pytest.mark.parametrize(
    ("location", "path", "language"),
    [
        ("billing/new.py", "billing/new.py", None),
        ("ci/SConstruct", "ci/SConstruct", "python"),
        ("/home/me/work/app/tax/new.py", "app/tax/new.py", None),
    ],
)
def test_a_remote_file_in_a_new_folder_gets_the_only_repository(project, location, path, language):
    write(project.root, {"app/prices.py": "def net(gross): pass\n"})
    project.watch(shared=True)
    text = "from app.prices import net\nnet("
    query = Query(text, len(text), location, language=language, local=False)
    context = project.repositories.retrieve(query, 200, count_tokens)
    assert context.path == path
    assert "def net(gross)" in text_of(context)


def test_a_nested_worktree_gets_its_own_definitions(project):
    write(project.root, {"prices.py": "def net(outer): pass\n"})
    commit_all(project.root)
    git(project.root, "worktree", "add", "-q", "trees/other")
    write(project.root, {"trees/other/prices.py": "def net(inner): pass\n"})
    workspace = Workspace(repositories=project.repositories)
    workspace.set_folders([project.root])
    project.wait_until(lambda: all(each.finished for each in project.repositories.status()))
    text = "from prices import net\nnet($0"
    assert "outer" not in text_of(project.ask("trees/other/a.py", text))
    uri = (project.root / "trees/other/a.py").as_uri()
    workspace.open(uri, Document("", "python", 1, "utf-16"))
    project.wait_until(lambda: all(each.finished for each in project.repositories.status()))
    assert "def net(inner)" in text_of(project.ask("trees/other/a.py", text))


class TestEditorsHints:
    TEXT = "def f(registry):\n    thing = registry.fetch()\n    thing.$0"

    def test_a_type_in_the_repository_gives_its_members(self, project):
        project.index({"kinds.py": "\nclass Crane:\n    def lift(self, tonnes): pass\n"})
        assert "thing" not in project.ask("a.py", self.TEXT).members
        hint = Hint("thing", (project.root / "kinds.py").as_uri(), 1, is_type=True)
        context = project.ask("a.py", self.TEXT, hints=[hint])
        assert "def lift(self, tonnes)" in text_of(context)
        assert context.members["thing"].names == {"lift"}

    def test_a_namesakes_hint_does_not_overrule_an_annotation(self, project):
        project.index({"kinds.py": "class Firm:\n    vat: str\nclass Person:\n    born: int\n"})
        hint = Hint("owner", (project.root / "kinds.py").as_uri(), 2, is_type=True)
        text = "from kinds import Firm\ndef f(pet, owner: Firm):\n    pet.owner\n    owner.$0"
        assert project.ask("a.py", text, hints=[hint]).members["owner"].names == {"vat"}

    def test_an_excerpt_stands_for_a_file_that_is_not_indexed(self, project):
        project.index({"b.py": ""})
        text = '    class Crane:\n        def lift(self, tonnes): pass\nother = "outside"\n'
        hint = Hint("thing", "file:///opt/stubs/kinds.pyi", 700, text, is_type=True)
        context = project.ask("a.py", self.TEXT, hints=[hint])
        assert text_of(context) == "## ../kinds.pyi\nclass Crane:\n    def lift(self, tonnes): ..."
        # An excerpt may end before the class does.
        assert not context.members["thing"].lacks("lower")

    def test_a_language_with_no_grammar_gets_the_first_lines(self, project):
        project.index({"Geo.hs": "module Geo\narea :: Shape -> Int\n\nrest"})
        hint = Hint("area", (project.root / "Geo.hs").as_uri(), 1)
        context = project.ask("Main.hs", "main = area $0", hints=[hint])
        assert [each.text for each in context.snippets if "editor" in each.reason] == [
            "area :: Shape -> Int"
        ]

    @pytest.mark.parametrize("name", ["local/kinds.py", "secrets/.env.py"])
    def test_an_ignored_or_secret_file_is_not_quoted(self, project, name):
        project.index({".gitignore": "local/\n"})
        text = "class Crane:\n    def lift(self): pass\n"
        hint = Hint("thing", (project.root / name).as_uri(), 0, text, is_type=True)
        assert "lift" not in text_of(project.ask("a.py", self.TEXT, hints=[hint]))
