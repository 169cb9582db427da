"""The policy server resumes from the checkpoints of every released version."""

import shutil

import pytest

from tests.checkout import RELEASED
from tests.policy.learning.runs import BATCH, Run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("version", "logits", "updates"),
    [("version_1", [-2.2301598, 2.2014558], 128), ("version_2", [-4.5878921, 3.7112484], 40)],
)
def test_training_carries_on(tmp_path, version, logits, updates):
    """Each was saved after learning to answer [1, 0, 0, 0] with action 1."""
    shutil.copytree(RELEASED / version / "checkpoints", tmp_path / "old" / "checkpoints")
    run = Run(tmp_path / "new", [tmp_path / "old"], model={"fcnet_hiddens": [4]})
    assert run.outputs([1, 0, 0, 0])[0] == pytest.approx(logits)
    assert run.serving.totals().returns == [1] * 20
    assert sum(run.update([1, 0, 0, 0])) >= BATCH - 2
    assert run.steps == 400 + BATCH
    assert run.state().optimizer[0]["step"] == updates + 2
