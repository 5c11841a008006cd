"""The kinds of key: where each framework defines them, and how code uses them."""

from typing import NamedTuple

_QUOTE = r"""["'`]"""
_KEY = r"(?P<name>[\w./:{}-]+)"
_CMAKE = r"(?:CMakeLists\.txt|\.cmake)$"
_TEST = r"(?:^|[/_.])(?:tests?|specs?)[/_.]|Tests?\."
_VERBS = "get|post|put|patch|delete"


class Source(NamedTuple):
    """Files that define keys. Each field is a regular expression."""

    # Its group `prefix`, if any, begins the name of each key in the file.
    paths: str
    # For a line that defines a key, which is its group `name`. A line that is indented further
    # than the last such one is a key inside it, if the source `is_nested`.
    line: str
    is_nested: bool = False


class KeyKind(NamedTuple):
    name: str
    sources: tuple[Source, ...]
    # A pattern for what stands just before a key.
    opening: str
    # A pattern for a use of a key, with the group `name`, if that is not the opening and a key.
    use: str = ""
    # A pattern for the paths of the files that can use such keys.
    users: str = ""
    # A pattern for the paths of sources that make the others in their folder needless.
    preferred: str = ""
    # Whether the rest of a key's line may be a password, and so is never shown.
    hides_values: bool = False

    @property
    def any_use(self) -> str:
        return self.use or f"(?:{self.opening}){_KEY}"


# A key of YAML, or of JSON, JavaScript or PHP that is laid out one to a line.
_ENTRY = r"""^\s*(?P<quote>["']?)(?P<name>(?<=["'])[^"']+|[\w.-]+)(?P=quote)\s*(?::|=>)"""
_ASSIGNMENT = r"^(?:export )?(?P<name>[\w.-]+)\s*[=:]"

KINDS = (
    KeyKind(
        "translation",
        (
            Source(r"(?:^|/)(?:locales?|i18n|lang|translations)/.*\.(?:ya?ml|json)$", _ENTRY, True),
            Source(r"(?:^|/)lang/[\w-]+/(?P<prefix>.+)\.php$", _ENTRY, True),
            Source(r"(?:^|/)messages\w*\.properties$", _ASSIGNMENT),
        ),
        opening=rf"(?:(?<![\w$])(?:\$?t|trans|translate|__|getMessage)|@lang)[( ]{_QUOTE}"
        r"""|(?:=["'][^"']*|\[\[)#\{""",
        preferred=r"[/._]en(?:[-_]US)?[/.]|messages\.properties$",
    ),
    KeyKind(
        "setting",
        (
            Source(r"(?:^|/)application[\w-]*\.properties$", _ASSIGNMENT),
            Source(r"(?:^|/)(?:application[\w-]*\.ya?ml|appsettings\.json)$", _ENTRY, True),
            Source(r"(?:^|/)config/(?P<prefix>[\w/-]+)\.php$", _ENTRY, True),
        ),
        opening=rf"""@Value\("\\?\$\{{|\b(?:config|Config::get|getProperty|GetSection)\({_QUOTE}"""
        r'|[cC]onfiguration\["',
        users=r"\.(?:java|kt|php|cs)$",
        hides_values=True,
    ),
    KeyKind(
        "route",
        (
            Source(r"(?:^|/)urls\.py$", rf"\bname={_QUOTE}{_KEY}"),
            Source(r"(?:^|/)routes/.*\.php$", rf"->name\({_QUOTE}{_KEY}"),
        ),
        opening=rf"(?:\b(?:reverse(?:_lazy)?|redirect|(?:to_)?route)\(|% url ){_QUOTE}(?:\w+:)?",
        users=r"\.(?:py|html|php)$",
    ),
    KeyKind(
        "route helper",
        (
            Source(
                r"(?:^|/)config/routes(?:/.+)?\.rb$",
                r"""(?:\bas:|:as =>|\bresources?) [:"'](?P<name>\w+)""",
            ),
        ),
        opening=r"\b(?:redirect_to|assert_redirected_to|visit|url:|href:)[( ]"
        r"|\b(?:link_to|button_to)[( ](?:.*, )?",
        use=r"\b(?P<name>\w+)_(?:path|url)\b",
        users=r"\.(?:rb|erb|haml|slim)$",
    ),
    KeyKind(
        "address",
        (
            Source(
                rf"^(?!.*(?:{_TEST})).*\.(?:java|kt|cs|py|[jt]s|go|php|rb)$",
                rf"(?:Mapping\((?:\w+ = )?|\[(?:Http\w+|Route)\(|Route::\w+\(|^\s*(?:{_VERBS}) "
                rf"|\b(?:app|router|bp|r)\.(?:route|{_VERBS}|GET|POST)\(){_QUOTE}"
                r"(?P<name>[\w/][\w./:{}<>-]*)",
            ),
        ),
        opening=rf"\b(?:{_VERBS})(?:Json|Async)?[( ]f?{_QUOTE}(?=/|$)",
        users=_TEST,
    ),
    KeyKind(
        "factory",
        (Source(r"factor(?:y|ies).*\.rb$", r"^\s*(?:factory|trait)[ (]:(?P<name>\w+)", True),),
        opening=r"\b(?:create|build|build_stubbed|attributes_for)(?:_list)?[( ](?::\w+, )*:",
        users=r"\.rb$",
    ),
    KeyKind(
        "Prisma model",
        (Source(r"\.prisma$", r"^(?:model |enum |\s+)(?P<name>\w+)", True),),
        opening=r"\b(?:prisma|tx)\.",
        users=r"\.[cm]?[jt]sx?$",
    ),
    KeyKind(
        "CMake function",
        (Source(_CMAKE, r"(?i)^\s*(?:function|macro|option)\((?P<name>\w+)"),),
        opening=r"^\s*|\bif ?\(",
        use=r"\b(?P<name>\w+)\(",
        users=_CMAKE,
    ),
)
