"""A small agent for `lawloom env`: at each place it tries a few actions on forks, and keeps the best.

Usage: python3 agent.py FILE.mlir [FLAG...] > FILE.plan
"""

import json
import math
import random
import subprocess
import sys
from typing import Any

Json = dict[str, Any]
TRIES = 4


class Server:
    """A `lawloom env` process."""

    def __init__(self, arguments: list[str]) -> None:
        command = ["lawloom", "env", "--every-step", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def call(self, call: str, **fields: Any) -> Json:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"call": call, **fields}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            sys.exit(self.process.wait())
        reply: Json = json.loads(line)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply


def main() -> None:
    server, rng, total = Server(sys.argv[1:]), random.Random(0), 0.0
    state = server.call("reset")
    while not state["done"]:
        stop, *others = state["mask"]["actions"]
        actions = [stop, *rng.sample(others, min(TRIES, len(others)))]
        tried = [server.call("step", env=server.call("fork", env=state["env"])["env"], action=action) for action in actions]
        best = max(tried, key=lambda after: after["reward"]["speed"])
        for other in [state, *tried]:
            if other is not best:
                server.call("close", env=other["env"])
        state, total = best, total + best["reward"]["speed"]
    print(f"{state['plan']}// {math.exp(total):.2f} times as fast as at the start")


if __name__ == "__main__":
    main()
