"""`python -m completion` is `midline`."""

from completion.cli import main

main()
