from tests.analysis.conftest import run_analyse, trials_of

__all__ = ["run_analyse", "trials_of"]
