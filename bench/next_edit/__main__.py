"""python -m bench.next_edit replay|renames|fit|fresh|speed [--clones FOLDER]"""

import argparse
import asyncio
from pathlib import Path

from platformdirs import user_cache_path

from bench.next_edit import fit, fresh, renames, speed
from bench.next_edit.histories import HELD_OUT, TUNING, clone_of
from completion.evaluation.edits import Tally, replay_history, summarise_edits


def row(name: str, tallies: list[Tally]) -> str:
    figures = summarise_edits(tallies)

    def share(key: str) -> str:
        if figures[key] is None:
            return "-"
        low, high = figures[f"{key}_at_least"], figures[f"{key}_at_most"]
        return f"{figures[key]:.0%} ({low:.0%} to {high:.0%})"

    shares = map(share, ("precision", "recall", "wholly_made", "like_places_offered"))
    cells = name, figures["commits"], figures["later_hunks"], *shares
    wrong, wait = figures["wrong_offers_a_commit"], figures["offer_p95_ms"]
    return f"| {' | '.join(map(str, cells))} | {wrong:.2f} | {wait:.0f} |"


async def replay(options: argparse.Namespace, samples: fit.Samples | None = None) -> None:
    print("| | Commits | Later hunks | Precision | Recall | Wholly made | Like places", end=" ")
    print("| Wrong a commit | p95, ms |")
    all_tallies = []
    for name, head in (TUNING if options.tuning or samples else HELD_OUT).items():
        tallies = await replay_history(
            clone_of(name, options.clones),
            options.commits,
            head=head,
            before_asking=samples.collect if samples else None,
        )
        all_tallies += tallies
        print(row(name, tallies), flush=True)
    print(row("All", all_tallies))


async def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.next_edit", description=__doc__)
    parser.add_argument("what", choices=["replay", "renames", "fit", "fresh", "speed"])
    parser.add_argument("--clones", type=Path, default=user_cache_path("midline-bench") / "clones")
    parser.add_argument("--commits", type=int, default=200, help="of each repository")
    parser.add_argument("--tuning", action="store_true", help="use the histories for tuning")
    parser.add_argument("--show", action="store_true", help="print each rename that differs")
    options = parser.parse_args()
    if options.what == "replay":
        await replay(options)
    elif options.what == "renames":
        await renames.compare(options.tuning, options.show)
    elif options.what == "fit":
        samples = fit.Samples()
        await replay(options, samples)
        fit.save(fit.fitted(samples))
    elif options.what == "fresh":
        for name, head in (TUNING if options.tuning else HELD_OUT).items():
            counts = await fresh.count_offers(clone_of(name, options.clones), head, 8)
            print(name, dict(counts), flush=True)
    else:
        await speed.compare("SmolLM2-135M")


if __name__ == "__main__":
    asyncio.run(main())
