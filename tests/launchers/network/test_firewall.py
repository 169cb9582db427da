"""The firewall's rules: those to add, and those that block."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from rlfleet.launchers.network import firewall
from tests.checkout import CHECKOUT
from tests.launchers.network.adapters import WINDOWS_PC, pretend
from tests.wine import wine_cache

PYTHON = r"C:\Python 3\python.exe"


def advice(monkeypatch, platform, *addresses, tools=()):
    pretend(monkeypatch, WINDOWS_PC)
    monkeypatch.setattr(firewall, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(shutil, "which", lambda name: name in tools)
    return firewall.advice(5000, addresses, PYTHON)


def commands(text):
    return [line.strip() for line in text.splitlines() if line.startswith(" ")]


def test_on_windows_the_rule_is_for_the_vms_subnet_and_the_block_rule_is_named(monkeypatch):
    text = advice(monkeypatch, "win32", "192.168.56.1", "192.168.80.1")
    assert "cancelled firewall prompt leaves a block rule" in text
    assert commands(text) == [
        'netsh advfirewall firewall add rule name="RL Fleet 5000" dir=in action=allow'
        " protocol=TCP localport=5000 remoteip=192.168.56.0/24,192.168.80.0/24",
        f'netsh advfirewall firewall delete rule name=all dir=in program="{PYTHON}"',
    ]


def test_the_rule_for_the_default_switch_outlasts_its_move(monkeypatch):
    text = advice(monkeypatch, "win32", "study-pc.mshome.net")
    assert commands(text)[0].endswith(" remoteip=172.16.0.0/12")
    assert "new subnet at each boot" in text


def test_an_unknown_name_opens_the_likely_subnets_and_no_vpn(monkeypatch):
    rule = commands(advice(monkeypatch, "win32", "pc.example"))[0]
    assert "192.168.1.0/24" in rule
    assert "10.8.0.0" not in rule


def test_on_linux_the_rule_is_for_the_firewall_that_is_installed(monkeypatch):
    assert commands(advice(monkeypatch, "linux", "192.168.56.1")) == [
        "sudo ufw allow from 192.168.56.0/24 to any port 5000 proto tcp"
    ]
    [command] = commands(advice(monkeypatch, "linux", "192.168.56.1", tools=["firewall-cmd"]))
    assert "source address=192.168.56.0/24 port port=5000 protocol=tcp accept" in command


def test_calls_that_arrive_on_loopback_need_no_rule(monkeypatch):
    assert not commands(advice(monkeypatch, "win32", "127.0.0.1", "localhost"))
    [command] = commands(advice(monkeypatch, "win32", "10.0.2.2"))
    assert "--nat-localhostreachable1 on" in command


def test_a_rule_is_never_for_everyone():
    assert firewall.rule(5000, [], windows=True).endswith(" remoteip=localsubnet")
    assert "from 192.168.0.0/16 " in firewall.rule(5000, [], windows=False)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has such rules")
def test_only_windows_has_block_rules():
    assert firewall.blocking_rules() == []


# Writes rules as Windows stores them, for programs of its own, and takes them out again.
ON_WINDOWS = r"""
import json, os, sys, winreg
from rlfleet.launchers.network import addresses, firewall

OWN = r"SYSTEM\CurrentControlSet\Services\SharedAccess\Parameters\FirewallPolicy\FirewallRules"
POLICY = r"SOFTWARE\Policies\Microsoft\WindowsFirewall\FirewallRules"
BLOCK = "Action=Block|Active=TRUE|Dir=In"
RULES = {
    "cancelled": (OWN, BLOCK + "|Protocol=6|Profile=Private|Profile=Public"),
    "policy": (POLICY, BLOCK),
    "udp": (OWN, BLOCK + "|Protocol=17"),
    "one-port": (OWN, BLOCK + "|Protocol=6|LPort=23"),
    "allowed": (OWN, BLOCK.replace("Block", "Allow")),
    "disabled": (OWN, BLOCK.replace("TRUE", "FALSE")),
    "outbound": (OWN, BLOCK.replace("=In", "=Out")),
}
found = {}
for name, (store, fields) in RULES.items():
    value = f"{name}-{os.getpid()}"
    with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, store) as key:
        text = rf"v2.30|{fields}|App=%SystemDrive%\{value}\python.exe|Name=Python|"
        winreg.SetValueEx(key, value, 0, winreg.REG_SZ, text)
        try:
            found[name] = firewall.blocking_rules(rf"C:\{value}\Python.EXE")
            assert not firewall.blocking_rules(r"C:\another\python.exe")
        finally:
            winreg.DeleteValue(key, value)
first = addresses.likely_addresses()[0].address
print(json.dumps([found, firewall.advice(5000, [first, "pc"]), sys._base_executable]))
"""


@pytest.mark.slow
def test_on_windows_block_rules_are_read_from_the_registry():
    ended = subprocess.run(
        [wine_cache() / "bin" / "winpy", "-c", ON_WINDOWS],
        cwd=CHECKOUT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert ended.returncode == 0, ended.stderr
    found, text, python = json.loads(ended.stdout)
    [cancelled], [policy] = found.pop("cancelled"), found.pop("policy")
    assert "on private and public networks" in cancelled
    assert "delete rule name=all dir=in" in commands(cancelled)[0]
    assert "group policy" in policy
    assert "on all networks" in policy
    assert not any(found.values())
    assert commands(text)[1].lower().endswith(f'program="{python.lower()}"')
