"""What the menus' entries do. Each imports its dialog late, so that the window shows early."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....controller.connection import Connection
from ....launchers.fleet_file.location import locate
from .. import desktop, offers
from ..overview import Notice
from ..widgets import dialogs, theme
from ..workers import Courier, spawn
from .instance import Launch, Start

if TYPE_CHECKING:
    from ..main_window import MainWindow


class Commands:
    def __init__(self, window: "MainWindow", connection: Connection, courier: Courier) -> None:
        self._window, self._connection, self._courier = window, connection, courier

    def take(self, offer: offers.Offer) -> None:
        """Explain what was dropped, pasted or chosen, or open it if it is a fleet."""
        self._in_background(partial(offers.recognise, offer), self._on_recognised, "It")

    def new_fleet(self) -> None:
        from ..forms.wizard import NewFleetWizard

        def created(fleet: Path, start_now: bool) -> None:
            self._open(lambda: fleet, fleet, "carry-on" if start_now else "no")

        wizard = NewFleetWizard(self._connection, self._window)
        wizard.created.connect(created)
        wizard.open()

    def choose_fleet(self) -> None:
        def chosen(path: Path) -> None:
            self._open(lambda: path, path)

        kinds = "Fleet files (*.toml);;All files (*)"
        dialogs.ask_for_path(self._window, "Open fleet", self._folder, kinds, chosen)

    def open_demo(self, *, start: bool = False) -> None:
        from ...demo import demo_fleet

        self._open(demo_fleet, "the demo", "demo" if start else "no")

    def choose_results(self) -> None:
        dialogs.ask_for_folder(self._window, "Open a results folder", self.show_results)

    def show_results(self, folder: Path) -> None:
        from ..plots.results_window import ResultsWindow

        ResultsWindow(folder, self._window).show()

    def edit_fleet(self) -> None:
        from ..forms.editor import FleetEditor

        FleetEditor(self._window.session, self._window).open()

    def edit_file(self) -> None:
        fleet = self._window.session.fleet
        self._in_background(partial(desktop.edit, fleet), None, fleet)

    def show_run_folder(self) -> None:
        if folder := self._run_folder:
            self._in_background(partial(desktop.show, folder), None, folder)

    def save_report(self) -> None:
        from .report_saver import ReportSaver

        if pages := self._window.pages:
            session = pages.shown_session
            saver = ReportSaver(session.connection, self._window.errands, self._courier)
            saver.ask(self._window, session, self._window.tell)

    def make_shortcut(self) -> None:
        from .shortcut_dialog import ShortcutDialog

        pages = self._window.pages
        ShortcutDialog(pages.session if pages else None, self._window.errands, self._window).open()

    def choose_log(self) -> None:
        folder, kinds = self._run_folder or self._folder, "All files (*);;Logs (*.log *.txt)"
        dialogs.ask_for_path(self._window, "Explain a log", folder, kinds, self._take_file)

    def choose_recording(self) -> None:
        folder, kinds = self._folder, "Recordings (*.demo)"
        dialogs.ask_for_path(self._window, "Check a recording", folder, kinds, self._take_file)

    def add_host(self) -> None:
        from ..hosts.adding import AddHostDialog

        AddHostDialog(self._connection, self._window.errands, self._window).open()

    def show_hosts(self) -> None:
        from ..hosts.listing import HostListDialog

        HostListDialog(self._connection, self._window.errands, self._window).open()

    def show_alerts(self) -> None:
        from .alerts_dialog import AlertsDialog

        AlertsDialog(self._connection, self._window.errands, self._window).open()

    def show_keys(self) -> None:
        from .keys_dialog import KeysDialog

        KeysDialog(self._window).open()

    def show_doctor(self) -> None:
        from .doctor_dialog import DoctorDialog

        DoctorDialog(self._connection.home.root, self._window).open()

    def about(self) -> None:
        from importlib import metadata

        def show(version: str) -> None:
            dialogs.message(self._window, f"RL Fleet {version}\n\n{theme.MOTTO}").open()

        self._in_background(partial(metadata.version, "rlfleet"), show, "RL Fleet's version")

    @property
    def _folder(self) -> Path:
        pages = self._window.pages
        return pages.session.fleet.parent if pages else Path.home()

    @property
    def _run_folder(self) -> Path | None:
        pages = self._window.pages
        return pages.shown_session.run_folder if pages else None

    def _take_file(self, path: Path) -> None:
        self.take(offers.Offer([path]))

    def _on_recognised(
        self, what: offers.Fleet | offers.Recordings | Path | str | offers.Refusal
    ) -> None:
        window = self._window
        if isinstance(what, offers.Fleet):
            window.open_fleet(what.path)
        elif isinstance(what, offers.Recordings):
            from ..recordings.dialog import RecordingDialog

            RecordingDialog(what.path, self.take, window).show()
        elif isinstance(what, offers.Refusal):
            window.explanation.inquiry.refuse(what)
        else:
            beside = window.pages.session.fleet if window.pages else self._folder / "pasted"
            window.explanation.inquiry.explain(what, beside)

    def _open(self, find: Callable[[], Path], what: object, start: Start = "no") -> None:
        self._in_background(lambda: Launch(locate(find()), start), self._window.launch, what)

    def _in_background(
        self, job: Callable[[], Any], done: Callable[[Any], object] | None, what: object
    ) -> None:
        def work() -> None:
            from ....launchers.templates import TemplateError

            try:
                result = job()
            except (OSError, TemplateError) as error:
                reason = getattr(error, "strerror", None) or error
                notice = Notice("bad", "That could not be opened", f"{what}: {reason}")
                self._courier.post(self._window.tell, notice)
            else:
                if done:
                    self._courier.post(done, result)

        spawn("files", self._window.activity.tracked(work))
