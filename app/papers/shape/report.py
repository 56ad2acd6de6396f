"""The claims and their verdicts as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.papers.shape.claims import NETWORK_CLAIMS, PEOPLE_CLAIMS
from app.papers.shape.evidence import Evidence
from app.papers.shape.regimes import NETWORKS
from app.reports.verdicts import Claim, Finding


def report(evidence: Mapping[str, Evidence]) -> str:
    networks = [
        claim_row(claim, [claim.finding(own) for own in evidence.values()])
        for claims in NETWORK_CLAIMS.values()
        for claim in claims
    ]
    people = [claim_row(claim, [claim.finding(next(iter(evidence.values())))]) for claim in PEOPLE_CLAIMS]
    notes = [f"{NETWORKS[name]}: {note}" for name, own in evidence.items() for note in own.notes]
    return "\n\n".join(
        [claims_table([NETWORKS[name] for name in evidence], networks), claims_table(["People"], people), *notes]
    )


def claim_row(claim: Claim[Any], findings: Sequence[Finding]) -> list[str]:
    cells = ["; ".join([f"**{each.verdict}**", *each.measurements]) for each in findings]
    return [claim.figures, f"{claim.statement} *{claim.rule}*", *cells]


def claims_table(observers: list[str], rows: list[list[str]], source: str = "Figure") -> str:
    header = [source, "Claim, and *how it is tested*", *observers]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
