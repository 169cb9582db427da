"""The limits of what a command reads, at each and one past it, with its memory capped."""

import os

from tests.fleets import CLIENT_ALONE
from tests.memory_cap import CAPPED, MIB, command
from tests.monitors.recordings import samples

pytestmark = CAPPED


def test_a_trainer_config_may_have_a_mebibyte(tmp_path):
    config, text = tmp_path / "config.yaml", "behaviors:\n  Catch:\n    max_steps: 1\n#"
    config.write_text(text.ljust(MIB))
    assert command("check", config)[0] == 0
    config.write_text(text.ljust(MIB + 1))
    status, said = command("check", config)
    assert (status, "over 1 MiB" in said) == (1, True)


def test_a_recording_may_have_records_of_16_mib_and_a_thousand_actions(tmp_path):
    def with_a_record_of(size):
        def record(pixels):
            return samples.step(0, png=bytes(pixels), shape=(3, 84, 84), done=1)

        overhead = len(record(8 * MIB)) - len(samples.varint(8 * MIB)) - 8 * MIB
        return samples.demo([record(size - overhead)] * 2)

    def with_actions(count):
        return samples.demo([samples.step(continuous=[0] * count, done=1)] * 2, (), count)

    for at, past, words in [
        (with_a_record_of(16 * MIB), with_a_record_of(16 * MIB + 1), "16,777,217 bytes"),
        (with_actions(1000), with_actions(1001), "1,001 actions"),
    ]:
        status, said = command("check", samples.write(tmp_path, at))
        assert status == 0, said
        status, said = command("check", samples.write(tmp_path, past))
        assert (status, words in said) == (1, True)


def test_results_are_looked_for_in_50_000_folders(tmp_path):
    (tmp_path / "progress.csv").write_text("step,reward\n1,2\n")
    for number in range(50_000 - 1):  # and the one that holds them
        os.mkdir(f"{tmp_path}/{number}")
    status, said = command("metrics", tmp_path)
    assert (status, "reward" in said, "were searched" in said) == (0, True, False)
    (tmp_path / "one more").mkdir()
    status, said = command("metrics", tmp_path)
    assert (status, "reward" in said, "Only 50,000 folders" in said) == (0, True, True)


def test_a_folder_that_is_copied_may_have_50_000_files(fleets):
    fleets.connection.make_kit("vm", fleets.write().folder / "kit", "127.0.0.1")
    fleet = fleets.write(CLIENT_ALONE + 'hosts = ["vm"]\n')
    for number in range(50_000 - len(os.listdir(fleet.folder))):
        os.mknod(f"{fleet.folder}/{number}.png")
    status, said = command("check", fleet.path)
    assert status == 0, said
    (fleet.folder / "one more.png").touch()
    status, said = command("check", fleet.path)
    assert (status, "over 50,000 files" in said) == (1, True)
