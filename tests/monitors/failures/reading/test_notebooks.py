"""Reading the tracebacks of notebooks."""

from tests.monitors.failures.parsing import only, places


def test_a_notebooks_chain_is_one_failure():
    failure = only("""
        KeyError                                  Traceback (most recent call last)
        Cell In[2], line 2
              1 import kart
        ----> 2 kart.load()

        File ~/My Games/kart.py:148, in Track.load(self, name)
            147 with self.lock:
        --> 148     return self.levels[name]

        KeyError: 'level'

        During handling of the above exception, another exception occurred:

        ValueError                                Traceback (most recent call last)
        <ipython-input-3-9f1c> in <module>
        ----> 4 give_up()

        /usr/lib/python3.7/kart.py in give_up()
        ---> 12     raise ValueError("no level")

        ValueError: no level
    """)
    assert (str(failure.root), str(failure.raised)) == ("KeyError: 'level'", "ValueError: no level")
    assert places(failure.root) == [
        ("Cell In[2]", 2, "<module>"),
        ("~/My Games/kart.py", 148, "Track.load"),
    ]
    assert failure.raised.frames[-1].source == 'raise ValueError("no level")'
