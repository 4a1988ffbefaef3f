"""Times the making of tokens, beside llama.cpp at the same width. It needs Linux.

    python measure.py [--llama-bench PROGRAM] [--folder FOLDER] [--threads N] [--tokens N] [q8] [q4]

The models are model_q8.onnx and model_q4.onnx in the folder, and for llama.cpp Q8_0.gguf and Q4_0.gguf.
docs/guides/generate.md says how to make them.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def ours(folder: Path, width: str, threads: int, tokens: int) -> dict[str, float]:
    flags = [f"-model={folder}/model_{width}.onnx", f"-threads={threads}", f"-tokens={tokens}"]
    text = subprocess.check_output(["go", "test", "-run=^$", "-bench=Tokens", "-benchtime=1x", "-args", *flags], cwd=HERE, text=True)
    words = next(line for line in text.splitlines() if "tokens/s" in line).split()[2:]
    return {unit: float(value) for value, unit in zip(words[::2], words[1::2])}


def theirs(program: str, folder: Path, width: str, threads: int, tokens: int) -> dict[str, float]:
    model = folder / f"{width.upper()}_0.gguf"
    command = [program, "-m", str(model), "-t", str(threads), "-p", "0", "-n", str(tokens), "-r", "1", "-o", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {' '.join(command)}")
    (run,) = json.loads(text)
    return {"tokens/s": run["avg_ts"], "MB-of-weights": run["model_size"] / 1e6, "MB-at-most": usage.ru_maxrss * 1024 / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("widths", nargs="*", default=["q8", "q4"])
    parser.add_argument("--llama-bench", help="llama.cpp's program, built for this CPU")
    parser.add_argument("--folder", type=Path, default=HERE / "model")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--tokens", type=int, default=500)
    args = parser.parse_args()
    for width in args.widths:
        runs = {"lawloom": ours(args.folder.resolve(), width, args.threads, args.tokens)}
        if args.llama_bench:
            runs["llama.cpp"] = theirs(args.llama_bench, args.folder, width, args.threads, args.tokens)
        for name, run in runs.items():
            speed, bandwidth = run["tokens/s"] * run["MB-of-weights"] / 1e3, runs["lawloom"]["GB/s-of-memory"]
            share = f"{speed / bandwidth:.0%} of {bandwidth:.1f}"
            print(f"{width} {name:9} {run['tokens/s']:6.1f} tokens/s, {speed:4.1f} GB/s of weights ({share})")
            print(" " * 13 + ", ".join(f"{value:.3g} {unit.replace('-', ' ')}" for unit, value in run.items() if "/" not in unit))


if __name__ == "__main__":
    main()
