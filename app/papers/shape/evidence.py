"""What one network's runs have measured so far, for the claims and the figures."""

from collections.abc import Sequence
from pathlib import PurePath

from app.analysis.accuracy import Weights
from app.analysis.intervals import Interval
from app.design.observers.observations import FORCED_CHOICE
from app.papers.attempts import Attempt
from app.papers.shape.regimes import REGIMES
from app.reports.representations.landscapes import Landscape
from app.reports.representations.naming import Naming, naming_rates, people_contrast
from app.reports.representations.similarity import Similarity
from app.reports.verdicts import NotRunError
from app.runs.describe import checked_on
from app.runs.rows import Evaluation, Run
from app.store.connection import Database
from app.studies.study import Study, latest_studies


class Evidence:
    def __init__(
        self, database: Database, attempts: Sequence[Attempt], network: str, *, for_page: bool = False
    ) -> None:
        self.database, self.network, self.for_page = database, network, for_page
        by_key = {each.experiment.key: each for each in attempts}
        self.attempts = {regime: by_key[network, regime] for regime in REGIMES if (network, regime) in by_key}

    @property
    def notes(self) -> list[str]:
        """Say what a reader of its verdicts must know."""
        notes = [each.line for each in self.attempts.values() if each.status == "failed"]
        for regime, attempt in self.attempts.items():
            if (run := attempt.run) is None or run.status != "done":
                continue
            if run.plan["weights"] != "pretrained":
                origin = run.record["weights"]
                notes.append(
                    f"Started from the file {PurePath(origin['source']).name} (SHA-256 {origin['sha256'][:12]}), not "
                    "from a download. The verdicts bear on the paper only if it holds the ImageNet weights."
                )
            if attempt.experiment.plan.stop_at_convergence and run.record["stop_reason"] != "converged":
                accuracy = run.checks[-1]["validation_accuracy"]
                notes.append(f"Did not converge in the regime {regime}: {accuracy:.1%} right on {checked_on(run)}.")
        return list(dict.fromkeys(notes))

    def trained(self, regime: str) -> tuple[Study, Run]:
        attempt = self.attempts[regime]
        if attempt.study is None or attempt.run is None or attempt.run.status != "done":
            raise NotRunError
        return attempt.study, attempt.run

    def landscape(self, regime: str) -> Landscape:
        return Landscape.of(self._evaluation(regime, "landscape").result)

    def similarity(self, regime: str) -> Similarity:
        return Similarity.of(self._evaluation(regime, "similarity"))

    def naming(self, regime: str) -> Naming:
        study, run = self.trained(regime)
        return naming_rates(self.database, study, with_extended=True, run_id=run.id)

    def forced_choice(self, regime: str) -> dict[str, Interval]:
        return self.naming(regime)[self.trained(regime)[1].label + FORCED_CHOICE]

    def people_study(self, name: str) -> Study | None:
        """Find the built-in study, which has the name of its stimulus set."""
        with self.database.read() as connection:
            return next((s for s in latest_studies(connection) if s.name == s.definition.stimuli.set == name), None)

    def people(self, study_name: str, weights: Weights) -> Interval:
        """Give a contrast of how often the built-in study's participants named an image's category."""
        study = self.people_study(study_name)
        found = people_contrast(self.database, study, weights) if study else None
        if found is None:
            raise NotRunError
        return found

    def _evaluation(self, regime: str, kind: str) -> Evaluation:
        evaluation = self.attempts[regime].evaluations.get(kind)
        if evaluation is None or evaluation.status != "done":
            raise NotRunError
        return evaluation
