"""Cases are drawn as text, with `$0` for the cursor."""

from completion.suggest.cleanup import Cleaner, Site, clean


def site_of(document, language="python", **options):
    prefix, suffix = document.split("$0")
    return Site(prefix, suffix, language=language, **{"can_replace": True} | options)


def accepted(document, raw, language="python", reason="stop", **options):
    """The document once the cleaned suggestion is accepted."""
    site = site_of(document, language, **options)
    cleaned = clean(site, raw, reason)
    return site.prefix + cleaned.text + site.suffix[cleaned.replaces :]


def suggested(document, raw, language="python", reason="stop", **options):
    return clean(site_of(document, language, **options), raw, reason).text


def decode(site, pieces, reason="stop", streaming=True):
    """Feeds pieces as a decoder would. Returns what each one streamed, and the result."""
    cleaner, sent = Cleaner(site, streaming), []
    for piece in pieces:
        sent.append(cleaner.feed(piece))
        if cleaner.done:
            reason = "stop"
            break
    return sent, cleaner.finish(reason)
