"""A network that breaks again and again does not make the agent grow."""

from tests.waiting import wait_for

# Python looks at old objects only after tens of thousands of new ones, as good as never.
COUNTING_ITS_LINKS = """
import gc, weakref
from rlfleet.launchers.agent import __main__
from rlfleet.launchers.agent.wire.link import Link

links, listen = weakref.WeakSet(), Link.listen

def count(link):
    links.add(link)
    print("links:", len(links), flush=True)
    return listen(link)

Link.listen = count
gc.disable()
__main__.main()
"""


def test_links_that_have_ended_are_let_go_with_their_buffers(own_host, tmp_path):
    def counts():
        lines = own_host.log().split("\n")[:-1]
        return [int(line.split()[1]) for line in lines if line.startswith("links:")]

    (tmp_path / "counting.py").write_text(COUNTING_ITS_LINKS)
    own_host.start_agent(str(tmp_path / "counting.py"))
    own_host.launch_python(tmp_path, "import time; time.sleep(600)").wait_until(state="running")
    while (known := len(counts())) < 8:
        own_host.hang_up()
        wait_for(lambda: len(counts()) > known, "a new link")
    assert max(counts()) <= 3
