"""Waiting and interruption. The templates here run until they are interrupted or released."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from reorderlab.errors import ReorderlabError
from reorderlab.runtime.intrinsics import atomic_load, fetch_add
from reorderlab.runtime.team import (
    back_off,
    barrier,
    check_interrupt,
    iter_dynamic_chunks,
    reduce_sum,
)
from reorderlab.runtime.templates import team_template, template

BARRIERS, CHUNKS, BACK_OFF, FIRST_WORKS, LAST_WORKS, LAST_WORKS_NO_BARRIER, LAST_RAISES, SUMS = (
    range(8)
)
RELEASED, PASSED = 0, 1


def _wait_for_release(flags):
    while not atomic_load(flags, RELEASED):
        check_interrupt()


@team_template
def _run_scenario(team, scenario, flags):
    is_last = team.rank == team.size - 1
    if scenario == BARRIERS:
        for _ in range(2**62):
            barrier(team)
    elif scenario == CHUNKS:
        for _ in iter_dynamic_chunks(team, 2**62, 1):
            pass
    elif scenario == BACK_OFF:
        spin_count = 0
        while not atomic_load(flags, RELEASED):
            spin_count = back_off(spin_count)
    elif scenario == SUMS:
        total = 0
        for step in range(200):
            total += reduce_sum(team, step * team.rank)
        return total
    elif scenario == LAST_RAISES and is_last:
        raise ValueError("the cause")
    elif team.rank == 0 if scenario == FIRST_WORKS else is_last:
        _wait_for_release(flags)
    if scenario != LAST_WORKS_NO_BARRIER:
        barrier(team)
        fetch_add(flags, PASSED, 1)
    return 0


_wait_serially = template(_wait_for_release)


def _assert_team_works(thread_count):
    assert _run_scenario(thread_count, SUMS, np.zeros(2, int)) == sum(range(200)) * sum(
        range(thread_count)
    )


@contextmanager
def _call_after(seconds, action, *arguments):
    timer = threading.Timer(seconds, action, arguments)
    timer.start()
    yield
    timer.join()


def _send_sigint():
    return _call_after(0.05, os.kill, os.getpid(), signal.SIGINT)


@pytest.fixture(autouse=True)
def _default_sigint_handler():
    """Restore Python's handler, since a shell starts a background job with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("thread_count", [1, 2, 16])
@pytest.mark.parametrize(
    "scenario", [BARRIERS, CHUNKS, BACK_OFF, FIRST_WORKS, LAST_WORKS, LAST_WORKS_NO_BARRIER]
)
def test_sigint_stops_team_and_pool_stays_usable(thread_count, scenario):
    _assert_team_works(thread_count)
    flags = np.zeros(2, int)
    with pytest.raises(KeyboardInterrupt), _send_sigint():
        _run_scenario(thread_count, scenario, flags)
    assert flags[PASSED] == 0
    _assert_team_works(thread_count)


def test_sigint_stops_template_only_on_main_thread():
    _wait_serially(np.ones(2, int))
    _assert_team_works(2)
    flags = np.zeros(2, int)
    with ThreadPoolExecutor() as executor:
        calls = (
            executor.submit(_wait_serially, flags),
            executor.submit(_run_scenario, 2, LAST_WORKS, flags),
        )
        with pytest.raises(KeyboardInterrupt), _send_sigint():
            _wait_serially(np.zeros(2, int))
        flags[RELEASED] = 1
    assert [call.result() for call in calls] == [None, 0]
    assert flags[PASSED] == 2


def test_custom_signal_handler_runs_during_job():
    _assert_team_works(2)
    flags = np.zeros(2, int)

    def release_team(*_):
        _run_scenario(2, SUMS, flags)
        flags[RELEASED] = 1

    signal.signal(signal.SIGINT, release_team)
    with _send_sigint():
        _run_scenario(2, LAST_WORKS, flags)
    assert flags[PASSED] == 2
    signal.signal(signal.SIGINT, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), _send_sigint():
        _run_scenario(2, BARRIERS, flags)


@pytest.mark.parametrize("thread_count", [1, 2, 16])
def test_exception_stops_all_threads_before_barrier(thread_count):
    flags = np.zeros(2, int)
    with pytest.raises(ReorderlabError, match=r"ValueError\('the cause'\)"):
        _run_scenario(thread_count, LAST_RAISES, flags)
    assert flags[PASSED] == 0
    _assert_team_works(thread_count)


@pytest.mark.parametrize("scenario", [LAST_WORKS, LAST_WORKS_NO_BARRIER])
def test_waiting_thread_sleeps(scenario):
    _assert_team_works(2)
    flags, before = np.zeros(2, int), time.thread_time()
    with _call_after(0.5, flags.put, RELEASED, 1):
        _run_scenario(2, scenario, flags)
    assert time.thread_time() - before < 0.05


def test_forked_child_has_working_interruptible_pool():
    def run_child():
        test_sigint_stops_team_and_pool_stays_usable(2, BARRIERS)

    _assert_team_works(2)
    process = multiprocessing.get_context("fork").Process(target=run_child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
