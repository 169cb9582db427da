"""What the agent makes of the news of ML-Agents' entry script, and of a run id's folder."""

from dataclasses import replace

from rlfleet.client.mlagents.news import SAVED, SAVING, UNSAVED
from rlfleet.launchers.agent.statement import Launch
from rlfleet.launchers.agent.supervision import Trouble
from rlfleet.launchers.agent.training import run_id_folder
from rlfleet.launchers.agent.training.trainer_news import TrainerNews
from rlfleet.monitors.failures.catalogue import Catalogue
from tests.waiting import wait_for

CATALOGUE = Catalogue([{"id": "demo-mismatch", "fault": "code", "advice": "Record again."}])
LAUNCH = Launch(["python", "-m", run_id_folder.ENTRY], ".", set_aside="set-aside/catch-12ab.json")


def test_the_latest_wait_is_shown_until_it_ends_or_its_teller_falls_silent():
    news = TrainerNews()
    news.hear(1, {"waiting": "restarting", "lease": 600})
    news.hear(2, {"waiting": "paused", "lease": 600})
    assert news.waiting == "paused"
    news.hear(2, {"waiting": "", "lease": 0})
    assert news.waiting == "restarting"
    news.hear(1, {"waiting": "restarting", "lease": 0.01})
    wait_for(lambda: not news.waiting, "the lease to run out")


def test_only_a_model_that_a_kill_would_lose_earns_more_time_to_stop():
    news, times = TrainerNews(), []
    assert news.time_to_stop == 0
    for state in (UNSAVED, SAVING, SAVED):
        news.hear(1, {"model": state})
        times.append(news.time_to_stop)
    assert 0 == times[2] < times[0] < times[1]


def test_a_refusal_is_a_fault_of_its_kind_and_the_same_each_time():
    def trouble(reason):
        news = TrainerNews()
        news.hear(1, {"ending": reason, "kind": "demo-mismatch"})
        return news.reconsider(Trouble("exit", "ended with code 1"), CATALOGUE)

    first = trouble("a.demo")
    assert (first.fault, first.advice) == ("code", "Record again.")
    assert first.fingerprint == trouble("a.demo").fingerprint != trouble("b.demo").fingerprint


def test_an_early_end_is_a_trouble_unless_a_diagnosis_says_more():
    news = TrainerNews()
    news.hear(1, {"ending": "ended at step 5 of 9", "kind": None})
    diagnosed = Trouble("exit", "a script threw", fingerprint="f")
    assert news.reconsider(None, CATALOGUE) == Trouble("exit", "ended at step 5 of 9")
    assert news.reconsider(diagnosed, CATALOGUE) is diagnosed


def test_each_fresh_run_sets_the_folder_aside_once(tmp_path):
    folder, notes = tmp_path / "results" / "catch", []
    for run, launch in enumerate([LAUNCH, *[replace(LAUNCH, fresh=True)] * 2]):
        memory = tmp_path / f"run-{run}"
        memory.mkdir()
        run_id_folder.prepare(folder, launch, memory, notes.append)
        (folder / "model").write_text(str(run))
        run_id_folder.prepare(folder, launch, memory, notes.append)  # a restart
        assert (folder / "model").read_text() == str(run)
        assert run_id_folder.fleet_of(folder) == "catch-12ab"
    kept = sorted(folder.parent.glob("catch-2*"))
    assert [(each / "model").read_text() for each in kept] == ["0", "1"]
    assert [note.rpartition(" kept in ")[2] for note in notes] == [str(each) for each in kept]
