"""The applications, and the line patterns that say what defines and what uses each kind of name.

The patterns share nothing with Midline's queries. In each, the group `name` is the name.
"""

from typing import NamedTuple

from bench.applications.checkouts import Application


class Kind(NamedTuple):
    label: str
    # Each pair is a pattern for paths and a pattern for their text.
    defined: tuple[str, str]
    used: tuple[str, str]
    # If only a part of a file can define such names, a pattern for that part.
    section: str = ""


class Ecosystem(NamedTuple):
    name: str
    tuning: Application
    held_out: Application
    kinds: tuple[Kind, ...]


# A one-word member such as `name` could be any library's.
_SNAKE = r"(?P<name>[a-z]+(?:_[a-z]+)+)"
_EITHER_CASE = r"(?P<name>[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+)"
_RUBY = r"^(?:app|lib|spec|test)/.*\.(?:rb|erb)$"
_ERB = r"^app/views/.*\.erb$"
_RUBY_MEMBER = rf"\w\.{_SNAKE}\b"
_MACROS = "scope|has_many|has_one|belongs_to|has_and_belongs_to_many"
_CMAKE = r"CMakeLists\.txt$|\.cmake$"
_TEMPLATES = r"\.html$"

ECOSYSTEMS = (
    Ecosystem(
        "Rails",
        Application("lobsters/lobsters", "57268d762e1c"),
        Application("rubygems/rubygems.org", "3c8ea0d4cbe8"),
        (
            Kind(
                "scope or association",
                (r"^app/models/", rf"^ *(?:{_MACROS}) :{_SNAKE}\b"),
                (_RUBY, _RUBY_MEMBER),
            ),
            Kind("column", (r"^db/schema\.rb$", rf'^ *t\.\w+ "{_SNAKE}"'), (_RUBY, _RUBY_MEMBER)),
            Kind(
                "model in a template",
                (r"^app/models/", rf"^ *def {_SNAKE}\b"),
                (_ERB, _RUBY_MEMBER),
            ),
            Kind(
                "route",
                (r"^config/routes\.rb$", r"""(?:\bas:|:as =>|\bresources) [:"'](?P<name>\w+)"""),
                (_RUBY, r"(?<![\w.])(?P<name>\w+)_(?:path|url)\b"),
            ),
            Kind(
                "factory",
                (r"factories", r"^ *factory[ (]:(?P<name>\w+)"),
                (_RUBY, r"\b(?:create|build)\(:(?P<name>\w+)"),
            ),
            Kind(
                "translation",
                (r"^config/locales/en\.yml$", r"^ *(?P<name>\w+): \S"),
                (_RUBY, r"""\bt[( ]["'](?P<at>[\w.]*\.(?P<name>\w+))["']"""),
            ),
        ),
    ),
    Ecosystem(
        "Django",
        Application("healthchecks/healthchecks", "29b5ec251059"),
        Application("sissbruecker/linkding", "65813a75404b"),
        (
            Kind(
                "column",
                (r"models\.py$", rf"^ +{_SNAKE} = models\."),
                (r"^(?!.*migrations/).*\.py$", rf"\w\.{_SNAKE}\b"),
            ),
            Kind(
                "model in a template",
                (r"models\.py$", rf"^ +(?:def )?{_SNAKE}(?: = models\.|\(self\))"),
                (_TEMPLATES, rf"\{{[{{%][^}}\n]*?\w\.{_SNAKE}\b"),
            ),
            Kind(
                "route",
                (r"urls\.py$", r'\bname="(?P<name>[\w.-]+)"'),
                (r"\.(?:py|html)$", r"""(?:\breverse\(|% url )["'](?:\w+:)?(?P<name>[\w.-]+)"""),
            ),
        ),
    ),
    Ecosystem(
        "Laravel",
        Application("laravelio/laravel.io", "0c7cd44132bb"),
        Application("pterodactyl/panel", "706db62c64d1"),
        (
            Kind(
                "column",
                (
                    r"^database/migrations/",
                    rf"\$table->(?!drop|foreign\(|index|unique|rename)\w+\('{_SNAKE}'",
                ),
                (r"^(?:app|tests|resources)/.*\.php$", rf"(?<!this)->{_SNAKE}\b(?!\()"),
            ),
            Kind(
                "model in a template",
                (r"^app/Models/", rf"\bfunction {_EITHER_CASE}\("),
                (r"\.blade\.php$", rf"->{_EITHER_CASE}\b"),
            ),
            Kind(
                "route",
                (r"^routes/", r"->name\('(?P<name>[\w.-]+)'"),
                (r"\.php$", r"\broute\('(?P<name>[\w.-]+)'"),
            ),
            Kind(
                "translation",
                (r"lang/en/", r"^ *'(?P<name>\w+)' => ['\"]"),
                (r"\.php$", r"(?:\btrans|__|@lang)\('(?P<at>[\w./]*\.(?P<name>\w+))'"),
            ),
            Kind(
                "setting",
                (r"^config/", r"^ *'(?P<name>\w+)' => "),
                (r"^(?!config/).*\.php$", r"\bconfig\('(?P<at>[\w.]*\.(?P<name>\w+))'"),
            ),
        ),
    ),
    Ecosystem(
        "Vue",
        Application("mutoe/vue3-realworld-example-app", "6dbfbe9d03df"),
        Application("louislam/dockge", "f809ae192b57"),
        (
            Kind(
                "prop",
                (r"\.vue$", r"(?<![\w:])(?<!: )(?!type|default|required|props)(?P<name>\w+)\??:"),
                (r"\.vue$", r"<[A-Z]\w+(?:\s[^<>]*?)?\s:(?P<name>[\w-]+)="),
                section=r"(?ms)^interface Props \{.*?^\}|^( +)props: \{.*?^\1\}",
            ),
            Kind(
                "function in a component",
                (r"\.[jt]s$", r"^export (?:async )?(?:function|const|class) (?P<name>\w+)"),
                (r"\.vue$", r"(?<![\w.])(?P<name>\w+)[(.]"),
            ),
            Kind(
                "translation",
                (r"/en\.json$", r'^ *"(?P<name>\w+)":'),
                (r"\.vue$", r"""\$t\(["'](?P<name>\w+)["']"""),
            ),
        ),
    ),
    Ecosystem(
        "Spring",
        Application("spring-projects/spring-petclinic", "edf4db28affc"),
        Application("gothinkster/spring-boot-realworld-example-app", "ee17e31aafe7"),
        (
            Kind(
                "route",
                (r"/main/.*\.java$", r'Mapping\((?:\w+ = )?"(?P<name>/[\w/{}]+)"'),
                (r"/test/.*\.java$", r'\b(?:get|post|put|delete)\("(?P<name>/[\w/{}]+)"'),
            ),
            Kind(
                "setting or translation",
                (r"/(?:application|messages)\.properties$", r"^(?P<name>[\w.-]+)="),
                (r"/main/.*\.(?:java|html)$", r"[$#]\{(?P<name>[\w.-]+)\}"),
            ),
        ),
    ),
    Ecosystem(
        "C++",
        Application("gabime/spdlog", "62302019babd"),
        Application("google/leveldb", "78a352f47ed6"),
        (
            Kind(
                "CMake function",
                (_CMAKE, r"^(?:function|macro)\((?P<name>\w+)"),
                (_CMAKE, r"^ *(?P<name>\w+)\("),
            ),
        ),
    ),
    Ecosystem(
        "Terraform",
        Application("terraform-aws-modules/terraform-aws-vpc", "82d1929e669e"),
        Application("terraform-google-modules/terraform-google-network", "3012d98fcb70"),
        (
            Kind(
                "variable",
                (r"\.tf$", r'^variable "(?P<name>\w+)"'),
                (r"\.tf$", r"\bvar\.(?P<name>\w+)"),
            ),
            Kind(
                "resource",
                (r"\.tf$", r'^(?:resource "\w+"|module) "(?P<name>\w+)"'),
                (r"\.tf$", r"(?<![\w.])(?:module|(?:aws|google)_\w+)\.(?P<name>\w+)"),
            ),
        ),
    ),
)
