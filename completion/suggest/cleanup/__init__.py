"""Stop and clean-up rules: from a model's raw output to a suggestion worth accepting."""

from completion.suggest.cleanup.cleaner import Cleaner, clean
from completion.suggest.cleanup.site import Cleaned, Site
from completion.suggest.cleanup.syntax import adds_syntax_error

__all__ = ["Cleaned", "Cleaner", "Site", "adds_syntax_error", "clean"]
