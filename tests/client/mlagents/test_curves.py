"""The hook of ML-Agents' curves is never in the way."""

import sys

from rlfleet.client.hook import role
from rlfleet.client.mlagents import curves


def test_an_unknown_version_costs_a_notice_and_without_the_hook_nothing_is_tried(
    monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "mlagents", None)
    monkeypatch.setattr(role, "folder", "")
    curves.attach()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(role, "folder", "hook-1")
    curves.attach()
    assert "summaries only" in capsys.readouterr().err
