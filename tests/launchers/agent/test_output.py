"""How the lines of a process are stored, and which of them are kept at hand."""

import asyncio
from unittest.mock import patch

from rlfleet.launchers.agent.output import OutputReader, stamp


def test_each_line_gets_its_time_attempt_and_stream():
    prefix = "1970-01-02T00:00:01.500Z 3 err "
    assert stamp(b"a\n\n", 86401.5, 3, "err").decode() == f"{prefix}a\n{prefix}\n"


def test_the_tail_since_a_moment_leaves_out_what_came_before():
    async def tails(count):
        loop, reader = asyncio.get_running_loop(), OutputReader(lambda _: None)
        with patch.object(loop, "time", side_effect=range(count)):
            for number in range(count):
                reader.data_received(b"%d\n" % number)
        return [reader.tail_since(moment).split() for moment in (0, count - 2, count)]

    assert asyncio.run(tails(3)) == [["0", "1", "2"], ["1", "2"], []]
    assert asyncio.run(tails(99)) == [list(map(str, range(99))), ["97", "98"], []]
