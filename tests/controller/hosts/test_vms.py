"""A run's VMs are booted through a stand-in for VBoxManage, as far as the run needs them."""

import asyncio

import pytest

from rlfleet.controller.controller import Controller
from rlfleet.controller.home import Home
from rlfleet.controller.hosts.describing import host_view
from rlfleet.controller.hosts.roster import Entry
from rlfleet.controller.orders import Order
from rlfleet.controller.stored.store import Store
from rlfleet.launchers.agent.statement import Launch, ProcessSpec
from rlfleet.launchers.plan import HostPlan, Plan
from tests.controller.wired import Side
from tests.launchers.vms.hypervisors import stand_ins
from tests.waiting import wait_for

pytestmark = pytest.mark.portable


def test_a_vm_is_booted_for_a_process_that_is_wanted_and_let_go_with_the_run(tmp_path, monkeypatch):
    def detail():
        loop.settle()
        return host_view(controller, "vm1", was_enrolled=True)["detail"]

    home, fleet, loop = Home(tmp_path), tmp_path / "fleet.toml", Side()
    home.controller().folder.mkdir()
    controller = loop.do(lambda: Controller(home))
    controller.roster.change("vm1", Entry(["kit"]))
    with stand_ins(tmp_path / "hypervisors", monkeypatch) as hypervisors:
        vm = hypervisors.add("virtualbox")
        spec = ProcessSpec("game-1@vm1", "client", "vm1", Launch(["game"], "."))
        plan = Plan("night", True, [spec], hosts={"vm1": HostPlan(vm=vm.planned())})
        order = Order(str(fleet), "night/0001", plan, None, True, stopped=[spec.name])
        store = Store.create(
            tmp_path / "runs" / order.run, fleet, plan, fresh=False, auto_restart=True
        )
        run = loop.do(lambda: controller.begin(order, store))
        loop.do(lambda: controller.vms.boot_for(order))
        assert not asyncio.all_tasks(loop)

        order.restart([spec.name])
        loop.do(lambda: controller.vms.boot_for(order))
        loop.do(lambda: controller.enforce(run, until=lambda: True))
        wait_for(lambda: detail() == "its VM is booting", "the boot")
        assert vm["events"] == ["boot"]

        loop.do(lambda: controller.end(run))
        assert "never called" in detail()
    loop.die()
