"""A stored run with a probed server, and the faults that incidents are made of."""

from rlfleet.controller.incidents.assembly import incidents_of
from rlfleet.monitors.probes import Answer, Probe
from tests.stored_runs import START, StoredRun

HOSTS = {"server": "local", "a": "vm1", "b": "vm2"}
PROBE = Probe("http", "http://127.0.0.1:9900/")
TIMED_OUT = Answer(PROBE.timeout, PROBE.timed_out)


class Night(StoredRun):
    """Every process has been running since long before second 0."""

    def __init__(self, folder, hosts=HOSTS, companions=None):
        super().__init__(folder, folder / "fleet.toml", *hosts, hosts=hosts, companions=companions)
        self.history = self.store.probe_history(PROBE)
        for name in hosts:
            self.launch(-1000, name, running=-990)

    def change(self, time, name, state, trouble=None, action=None):
        self.went((time, state), process=name, trouble=trouble, action=action)

    def launch(self, time, name, running=None, beats=None):
        self.went(
            (time, "starting"), (time if running is None else running, "running"), process=name
        )
        if beats is not None:
            self.recovered(beats, name)

    def die(self, time, name, trouble, action="restarted"):
        self.change(time, name, "waiting", trouble, action)

    def hang(self, time, name, trouble, action="restarted"):
        self.change(time, name, "hung", trouble, action)

    def warn(self, time, name, trouble):
        self.change(time, name, "running", trouble, "reported")

    def probe(self, began, ended, answer=Answer(0.001)):  # noqa: B008
        """One after another, from the first's sending to the last's outcome."""
        while (began := began + answer.latency) <= ended:
            self.history.note(START + began, answer)
            began += PROBE.interval

    def incidents(self, **options):
        return incidents_of(self.store, **options)
