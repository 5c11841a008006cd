"""What the cut before an invented member is worth, on packages that are newer than the model.

python -m bench.ordinary_lines [--model NAME] [--visits N] [--baseline PYTHON]
"""

import argparse
import asyncio
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.context.corpora import RECENT_HELD_OUT, RECENT_TUNING
from bench.ordinary_lines.inventions import Inventions
from bench.ordinary_lines.report import Tally, print_report
from bench.real_typing.lsp_editor import lsp_editor
from bench.real_typing.script import Script, make_script
from bench.served import move_to_own_home, served
from completion.base.settings import Settings, flag_of
from completion.evaluation.keys import Ask, patient_editor, type_line
from completion.models.sources.source import named_source
from completion.service.service import Service
from completion.suggest.request import SuggestRequest
from completion.suggest.showing.calibration import Calibration
from completion.suggest.suggester import Suggester
from completion.workspace.workspace import Workspace

# Whether members are checked. Precedents play no part, as this typist waits for the model.
ARMS = {"names": True, "off": False}
# What a model that prefills 250 tokens a second is given.
BUDGETS = {"prefix_tokens": 384, "repo_tokens": 512}
Results = dict[str, list[Tally]]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.ordinary_lines", description=__doc__)
    parser.add_argument("--model", default="SmolLM2-135M")
    parser.add_argument("--arms", nargs="*", choices=ARMS, default=list(ARMS))
    parser.add_argument("--baseline", help="the Python of another installation of Midline")
    parser.add_argument("--visits", type=int, default=100, help="of three lines each")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--confidence", type=float)
    parser.add_argument("--tuning", action="store_true", help="use the packages for tuning")
    return parser.parse_args()


async def type_visit(ask: Ask, script: Script, number: int, inventions: Inventions) -> Tally:
    visit = script.visits[number]
    tally = Tally(visit.file.suffix)
    prefix, suffix = script.around(number)
    is_invented = inventions.judge(visit.file, prefix, suffix)

    async def ask_and_judge(prefix: str) -> str:
        shown = await ask(prefix)
        tally.n_invented += is_invented(prefix, shown)
        return shown

    for line in visit.lines:
        prefix += "\n" + line[: len(line) - len(line.lstrip())]
        tally.add(await type_line(ask_and_judge, prefix, line.strip()))
        prefix += line.strip()
    await ask(prefix + "\n")
    return tally


async def measure(
    model: Path, script: Script, options: argparse.Namespace, inventions: Inventions
) -> Results:
    """The arms take turns at each visit, and so share its prefill. Each learns from nothing."""
    given = {"threads": options.threads, "confidence": options.confidence, **BUDGETS}
    service = Service(Settings(str(model), "none", device="cpu", keep_events=0, **given))
    results: Results = {name: [] for name in options.arms}
    try:
        await service.start()
        for root in script.roots:
            service.repositories.index(root)
        suggesters = {name: _suggester(service, checks_members=ARMS[name]) for name in options.arms}
        for number, visit in enumerate(script.visits):
            suffix = script.around(number)[1]
            for name, suggester in suggesters.items():
                with closing(Workspace()) as workspace:
                    request = SuggestRequest(
                        "", suffix, whole=True, location=str(visit.file), workspace=workspace
                    )
                    ask = patient_editor(suggester, request)
                    results[name].append(await type_visit(ask, script, number, inventions))
            print(f"{number + 1} of {len(script.visits)}", end="\r", file=sys.stderr)
    finally:
        await service.close()
    return results


def _suggester(service: Service, checks_members: bool) -> Suggester:
    policy = service.suggester.policy
    calibration = Calibration() if policy.calibration else None
    own = replace(policy, calibration=calibration, checks_members=checks_members)
    return Suggester(replace(service.suggester.builder), own, service.visibility)


async def measure_baseline(
    model: Path, script: Script, options: argparse.Namespace, inventions: Inventions
) -> list[Tally]:
    flags = [part for name, value in BUDGETS.items() for part in (flag_of(name), value)]
    tallies = []
    with served(
        ["--model", model, "--threads", options.threads or "auto", *flags], options.baseline
    ) as server:
        async with lsp_editor(server.url, script.roots, grows=False) as editor:
            await server.indexed(len(script.roots))
            for number, visit in enumerate(script.visits):
                prefix, suffix = script.around(number)
                await editor.jump(visit.file, prefix, suffix)

                async def ask(prefix: str, suffix: str = suffix) -> str:
                    await editor.change(prefix, suffix)
                    await editor.answered()
                    return editor.ghost

                tallies.append(await type_visit(ask, script, number, inventions))
                print(f"Baseline: {number + 1} of {len(script.visits)}", end="\r", file=sys.stderr)
    return tallies


async def main() -> None:
    options = parse_options()
    model = named_source(options.model).with_weights()
    with TemporaryDirectory() as folder:
        corpora = RECENT_TUNING if options.tuning else RECENT_HELD_OUT
        script = make_script(corpora, options.visits, options.seed, Path(folder))
        move_to_own_home()
        with closing(Inventions(script, Path(folder, "index"))) as inventions:
            results = await measure(model, script, options, inventions) if options.arms else {}
            if options.baseline:
                results["baseline"] = await measure_baseline(model, script, options, inventions)
    print(f"\n{options.model}, {options.visits} visits\n")
    print_report(results)


if __name__ == "__main__":
    asyncio.run(main())
