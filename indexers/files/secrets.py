"""Recognises secret files by name or content, and credentials inside ordinary files."""

import re
from collections.abc import Callable, Iterator

from indexers.files.locations import path_of

_DATA = r"(?:json|ya?ml|toml|ini|cfg|conf|xml|txt|csv|properties|enc)"
_SECRET_PATH = re.compile(
    rf"""(?:^|/)(?:
        \.env(?:[._-][^/]*)? | [^/]*\.env | \.envrc | \.flaskenv | \.dev\.vars
      | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.htpasswd | \.s3cfg | \.boto
      | \.git-credentials | \.dockercfg | \.vault-token | kubeconfig | auth\.json | wp-config\.php
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^/.]*)?
      | [^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfvars\.json|tfstate)
      | \.?(?:[^/]*[._-])?(?:secrets?|credentials?)(?:(?:[._-][^/]*)?\.{_DATA})?
      | service[_-]?account[^/]*\.json
      | (?:\.ssh|\.aws|\.gnupg|\.kube|\.secrets)/.* | \.docker/config\.json
      | secrets?/[^/.]+(?:\.{_DATA})?
    )(?:~|\.(?:bak|backup|old|orig|save|swp))?$""",
    re.VERBOSE | re.IGNORECASE,
)
# What shells, browsers and desktops keep about their user.
_PERSONAL_PATH = re.compile(
    r"""(?:^|/)(?:
        (?: \.(?:[\w.-]*[_-]|[rz])?history | \.histfile | \.lesshst | [._]viminfo
          | fish_history | ConsoleHost_history\.txt )(?:[.-](?:\d+|bak|old|tmp|new))?$
      | (?: \.(?:ba|z)sh_sessions | \.ipython | \.password-store
          | \.Trash(?:es|-\d+)? | \$Recycle\.Bin | \.local/share/(?:Trash|keyrings|atuin)
          | \.mozilla | \.thunderbird | \.librewolf
          | Library/(?:Keychains|Cookies|Safari|Mail|Messages)
          | (?:\.config|\.cache|Library/(?:Application\ Support|Caches)|AppData/(?:Local|Roaming))/
            (?: google(?:-chrome[\w-]*|/Chrome) | chromium | BraveSoftware | microsoft[-\ /]edge
              | vivaldi | opera(?:\ Software)? | mozilla | firefox | thunderbird | gcloud | gh )
        )/
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Key material must follow, since code that handles keys spells the first line too.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}"
    r"|PuTTY-User-Key-File-\d: |AGE-SECRET-KEY-1[A-Z0-9]{50}"
)
# In the patterns below, each group is a credential.
# A key may have lost its first line, as in a diff, so a full line of Base64 counts by itself.
_KEY_LINE = re.compile(
    r"""(?<![A-Za-z0-9+/])
        (?=[a-z0-9+/]{0,76}[A-Z]) (?=[A-Z0-9+/]{0,76}[a-z]) (?=[A-Za-z+/]{0,76}\d)
        ([A-Za-z0-9+/=]{64,77}) (?![A-Za-z0-9+/=])
        (?: (?:\\[rn]|[^A-Za-z0-9]){1,40}? ([A-Za-z0-9+/=]{4,63}) (?=[^A-Z]{1,40}END\ ) )?""",
    re.VERBOSE,
)
_BASE64 = re.compile(r"([A-Za-z0-9+/=]{40,})")
_TOKEN = re.compile(
    r"""\b(
        (?:AKIA|ASIA)[A-Z0-9]{16}
      | gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | xox[abeprs]-[\w-]{10,} | sk-(?=[\w-]{0,60}\d)[\w-]{30,} | [sr]k_live_\w{16,}
      | AIza[\w-]{35} | hf_[A-Za-z0-9]{30,} | npm_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{30,}
      | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,} | AGE-SECRET-KEY-1[A-Z0-9]{50,}
    )""",
    re.VERBOSE,
)
_TOKEN_HINTS = ("AKIA", "ASIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox",
                "sk-", "k_live_", "AIza", "hf_", "npm_", "pypi-", "eyJ", "AGE-")  # fmt: skip
_URL_PASSWORD = re.compile(r"://[^\s/:@\"']{0,100}:([^\s/@\"'{}$%]{3,200})(?=@)")
# A literal that mixes letters and digits, given to a name that says it is a credential.
_ASSIGNED = re.compile(
    r"""(?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)["']?
        [ \t]*(?::[ \t]*\w+[ \t]*=|:=|=>|[:=])[ \t]*
        (?: ["'](?=[^\s"']{0,200}\d)(?=[^\s"']{0,200}[a-z])([^\s"'{}]{8,})["']
          | (?=[\w+/=-]{0,200}\d)([a-z0-9+/=-]{12,})\r?$ )""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_ASSIGNED_HINT = re.compile(r"(?:passw(?:or)?d|secret|token|key)[\"']?[ \t]*[:=]")
REMOVED = "REDACTED"


def is_secret(location: str) -> bool:
    """Whether a file's name or folder marks it as holding credentials or personal data."""
    path = path_of(location)[-400:]
    return bool(_SECRET_PATH.search(path) or _PERSONAL_PATH.search(path))


def is_secret_folder(location: str) -> bool:
    """Whether everything in it is secret, even a file with an ordinary name."""
    return is_secret(f"{location}/main.py")


def holds_private_key(text: str) -> bool:
    hinted = "PRIVATE KEY" in text or "-Key-File-" in text or "-SECRET-KEY-" in text
    return hinted and _PRIVATE_KEY.search(text) is not None


def redact(text: str) -> str:
    """The text without the values of recognisable credentials. Line numbers are kept."""
    return replace_credentials(text, lambda _: REMOVED)


def replace_credentials(text: str, replacement_for: Callable[[str], str]) -> str:
    pieces = []
    done = 0
    for start, end in sorted(_credential_spans(text), key=lambda span: (span[0], -span[1])):
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], replacement_for(text[start:end])]
            done = end
    return "".join(pieces) + text[done:]


def adds_mask(written: str, original: str) -> bool:
    """Whether a model has copied the word that stands for a credential that it was not shown."""
    return REMOVED in written and REMOVED not in original


def _credential_spans(text: str) -> Iterator[tuple[int, int]]:
    patterns = [_URL_PASSWORD]
    # The hints spare nearly every file the slow patterns.
    if any(hint in text for hint in _TOKEN_HINTS):
        patterns.append(_TOKEN)
    if _ASSIGNED_HINT.search(text.lower()):
        patterns.append(_ASSIGNED)
    if max(map(len, text.split()), default=0) >= 64:
        patterns.append(_KEY_LINE)
    if holds_private_key(text):
        patterns.append(_BASE64)
    for pattern in patterns:
        for found in pattern.finditer(text):
            yield from (found.span(n) for n in range(1, pattern.groups + 1) if found[n])
