"""Lifetimes, threads, signals and forks. What could hang or crash runs in a process of its own."""

import gc
import subprocess
import sys
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import lawloom

SUM = """func.func @main(%x: tensor<?xf32>, %w: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.addf %x, %w : tensor<?xf32>
  return %y : tensor<?xf32>
}"""
ENDLESS = """func.func @main(%x: f32) -> f32 {
  %y = affine.for %i = 0 to 1000000000000 iter_args(%s = %x) -> f32 {
    %t = math.fma %s, %s, %x : f32
    affine.yield %t : f32
  }
  return %y : f32
}"""
HANG_SECONDS = 120


def output_of(script: str) -> list[str]:
    start = f"import os, signal, sys, threading, lawloom\nSUM, ENDLESS = {SUM!r}, {ENDLESS!r}\n"
    child = subprocess.run([sys.executable, "-c", start + textwrap.dedent(script)], capture_output=True, text=True, timeout=HANG_SECONDS)
    assert child.returncode == 0, child.stderr
    return child.stdout.splitlines()


def test_weights_live_as_long_as_the_program() -> None:
    for close in (True, False):
        w = np.ones(3, np.float32)
        program, held = lawloom.loads(SUM, weights={"w": w}), weakref.ref(w)
        del w
        gc.collect()
        assert held() is not None and program([1, 2, 3]).tolist() == [2, 3, 4]
        if close:
            program.close()
        else:
            del program
        gc.collect()
        assert held() is None


def test_threads_share_a_program() -> None:
    program = lawloom.loads(SUM, specialize=True, max_shapes=2)

    def is_right(i: int) -> bool:
        x = np.full(1000 + i % 3, i, np.float32)
        return bool((program(x, x) == 2 * i).all())

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(200)))


def test_a_signal_ends_a_call_only_if_its_handler_raises() -> None:
    assert output_of("""
        program, ticks = lawloom.loads(ENDLESS), []
        def tick(*_):
            ticks.append(1)
            if len(ticks) == 3:
                os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, tick)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
        try:
            program(0.1)
        except KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0)
            program.close()  # which would wait for a call that went on
            print(len(ticks) >= 3)
    """) == ["True"]


def test_the_interpreter_exits_during_a_call() -> None:
    assert output_of("""
        thread = threading.Thread(target=lawloom.loads(ENDLESS), args=[0.1], daemon=True)
        thread.start()
        thread.join(0.2)
        print(thread.is_alive())
    """) == ["True"]


def test_a_fork_works_before_the_first_use_and_is_refused_after() -> None:
    assert output_of("""
        if os.fork():
            os.wait()
            sys.exit()
        program = lawloom.loads(SUM)
        y = program([1], [2])
        if os.fork():
            print(os.wait()[1], program(y, y))
            sys.exit()
        for act in (lambda: program(y, y), lambda: lawloom.loads(SUM)):
            try:
                act()
            except lawloom.Error as error:
                print("spawn" in str(error), y)
        program.close()
        del program, y
    """) == ["True [3.]", "True [3.]", "0 [6.]"]
