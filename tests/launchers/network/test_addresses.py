"""The addresses at which a VM may reach this PC."""

import socket

import pytest

from rlfleet.launchers.network.addresses import (
    checked_address,
    doubt_about,
    likely_addresses,
    subnet_of,
)
from tests.launchers.network.adapters import HOME, WINDOWS_PC, pretend


def offered():
    return [each.address for each in likely_addresses()]


def test_this_pcs_own_addresses_are_found_without_the_network(monkeypatch):
    for name in ("socket", "getaddrinfo", "gethostbyname", "gethostbyaddr"):
        monkeypatch.delattr(socket, name)
    found = likely_addresses()
    assert found
    for each in found:
        assert checked_address(each.address) == each.address
        assert subnet_of(each.address) == each.subnet


def test_hypervisors_come_before_the_lan_and_containers_and_vpns_not_at_all(monkeypatch):
    pretend(monkeypatch, WINDOWS_PC, virtualbox=True)
    assert [(each.address, each.label) for each in likely_addresses()] == [
        ("study-pc.mshome.net", "Hyper-V Default Switch, by name"),
        ("172.23.96.1", "Hyper-V Default Switch, until this PC restarts"),
        ("192.168.100.1", "Hyper-V switch (vEthernet (Games))"),
        ("192.168.56.1", "VirtualBox host-only network (Ethernet 2)"),
        ("192.168.80.1", "VMware network (VMware Network Adapter VMnet8)"),
        ("192.168.1.20", "Local network (Wi-Fi)"),
        ("10.0.2.2", "VirtualBox NAT"),
    ]


def test_a_bridge_counts_before_any_vm_runs_and_an_adapter_that_is_down_does_not(monkeypatch):
    names = ["eth0", "eth1", "docker0", "br-0123456789ab", "wg0", "virbr0"]
    adapters = [(name, "52:54:00:00:00:01", f"10.0.{n}.1", HOME) for n, name in enumerate(names)]
    pretend(monkeypatch, adapters, down=["eth1"], no_carrier=["virbr0"])
    assert offered() == ["10.0.5.1", "10.0.0.1"]


def test_a_pc_with_no_network_offers_its_loopback(monkeypatch):
    pretend(monkeypatch, WINDOWS_PC[-2:])
    assert offered() == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("address", "subnet"),
    [
        ("192.168.56.1", "192.168.56.0/24"),
        ("Study-PC.mshome.net", "172.23.96.0/20"),
        ("10.8.0.6", "10.8.0.0/24"),
        ("192.168.56.2", None),
        ("127.0.0.1", None),
    ],
)
def test_only_an_address_of_this_pc_has_a_subnet(address, subnet, monkeypatch):
    pretend(monkeypatch, WINDOWS_PC)
    assert subnet_of(address) == subnet


@pytest.mark.parametrize(
    ("typed", "tidied"),
    [(" 192.168.56.1\n", "192.168.56.1"), ("My_PC.lan.", "my_pc.lan"), ("[FD00:0::1]", "fd00::1")],
)
def test_a_typed_address_is_tidied(typed, tidied):
    assert checked_address(typed) == tidied


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        (" ", "empty"),
        ("http://pc:80/", "is a URL"),
        ("192.168.56.1:5000", "has a port"),
        ("[::1]:5000", "has a port"),
        ("192.168.56.0/24", "is a subnet"),
        *[(each, "cannot call") for each in ("0.0.0.0", "::", "224.0.0.1", "fe80::1%a b")],
        *[(each, "neither") for each in ("my pc", "192.168.56", "1.2.3.400", "0x0", "-pc", "a&b")],
        pytest.param("a." * 200 + "a", "neither", id="too long"),
    ],
)
def test_what_no_vm_can_call_is_refused_with_the_reason(typed, reason):
    with pytest.raises(ValueError, match=reason):
        checked_address(typed)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("192.168.56.101", "not known to be this PC"),
        ("vm1", "not known to be this PC"),
        ("127.0.0.1", "only on this PC"),
        ("::1", "only on this PC"),
        ("localhost", "only on this PC"),
    ],
)
def test_an_address_that_may_not_lead_here_is_doubted_without_dns(monkeypatch, address, words):
    pretend(monkeypatch, WINDOWS_PC)
    for name in ("socket", "getaddrinfo", "gethostbyname", "gethostbyaddr"):
        monkeypatch.delattr(socket, name)
    assert words in doubt_about(address)
    assert "192.168.56.1, " in doubt_about(address)


@pytest.mark.parametrize("address", ["192.168.56.1", "100.64.0.3", "10.0.2.2", "study-pc.local"])
def test_no_address_or_name_of_this_pc_is_doubted(monkeypatch, address):
    pretend(monkeypatch, WINDOWS_PC, virtualbox=True)
    assert doubt_about(address) is None
