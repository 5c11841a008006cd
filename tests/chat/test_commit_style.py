import pytest

from completion.chat.commit_style import Style


@pytest.mark.parametrize(
    ("subjects", "written", "expected"),
    [
        (["fix: a", "feat(ui): b", "docs: c"], "fix: Add it\n\nBody", "fix: add it\n\nBody"),
        (["fix: a", "feat(ui): b", "docs: c"], "fix: README typo", "fix: README typo"),
        (["Add a.", "🐛 Fix b.", "[ui] Drop c."], "add it", "Add it."),
        (["Add a", "Fix b", "Drop c"], "getRate is quicker", "getRate is quicker"),
        (["fix: a", "feat(ui): b", "docs: c"], "Added it", "feat: added it"),
        (["fix: a", "feat(ui): b", "docs: c"], "Update it", "chore: update it"),
        (["add a"], "Add it", "Add it"),
    ],
)
def test_the_usual_case_and_full_stop_are_kept(subjects, written, expected):
    assert Style(subjects).applied_to(written) == expected


def test_examples_are_what_people_wrote():
    subjects = ["Merge branch 'a'", "Bump x from 1 to 2", "v1.2.0", "Fix  a\n(#12)", "Fix a", ""]
    assert Style(subjects).examples == ["Fix a"]
