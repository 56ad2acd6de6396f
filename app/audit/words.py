"""An audit's findings in plain words."""

from collections.abc import Sequence

from ml.audit import Finding
from ml.cues import CUES

CAVEAT = (
    "A flagged cue is a way to score without the rule, for people and networks alike, unless it is the rule. "
    "The audit blocks nothing."
)


def conclusion(findings: Sequence[Finding]) -> str:
    """Of one condition."""
    chance = f"where guessing gets {findings[0].chance:.0%}"
    flagged = sorted((each for each in findings if each.flagged), key=lambda each: -each.accuracy)
    if not flagged:
        highest = max(each.high for each in findings)
        return f"No cue beats chance. None of those tried can get more than about {highest:.0%} right, {chance}."
    best, *others = flagged
    also = f" Also above chance: {', '.join(CUES[each.cue].title.lower() for each in others)}." if others else ""
    return f"Going only by {CUES[best.cue].phrase} gets {best.accuracy:.0%} of new images right, {chance}.{also}"


def as_text(findings: Sequence[Finding]) -> str:
    first = findings[0]
    lines = [
        f"{first.stimulus_set} ({first.variant}), {first.condition}: {first.n:,} held-out images",
        *(
            f"  {CUES[each.cue].title:<20}{each.accuracy:>5.0%}  ({each.low:.0%} to {each.high:.0%})"
            + "  above chance" * each.flagged
            for each in findings
        ),
        conclusion(findings),
    ]
    return "\n".join(lines)
