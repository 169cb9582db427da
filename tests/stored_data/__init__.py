"""What earlier releases stored must open, and what later ones store must be refused.

No file in `released/` is ever changed:

- `0.1.0/` and its like: a run, a home and a kit, written by `tools/keep_stored_data.py`.
- `version_1/`, `version_2/`: the store, the orders and the policy server's checkpoints, as they
  were written when they had that version.
- `agents/`: the agent.pyz of released commits, without psutil.
"""
