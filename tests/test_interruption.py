"""Signal handlers run during a call, and an exception from one cancels it."""

import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import edgewise as ew
from tests.support.oracles import assert_equal

LEAF_COUNT = 10**6


@contextmanager
def call_periodically(handler):
    previous = signal.signal(signal.SIGALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def interrupt(function, during=lambda: None):
    """Raise KeyboardInterrupt the third time that a handler runs within one extension call.

    A call that ran no handlers would finish, and then run one only once.
    """
    call_sites = []

    def handle_signal():
        frame = sys._getframe(2)
        call_sites.append((frame, frame.f_lasti))
        during()
        if call_sites[-3:] == call_sites[-1:] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    with call_periodically(handle_signal), pytest.raises(KeyboardInterrupt):
        function()


def build_two_hubs(to_device):
    """Nodes 0 and 1 are adjacent to all others."""
    leaves = np.arange(2, LEAF_COUNT + 2)
    src, dst = np.repeat([0, 1], LEAF_COUNT), np.tile(leaves, 2)
    return ew.Graph.from_edges(to_device(src), to_device(dst), directed=False)


HUBS, LEAVES = np.zeros(LEAF_COUNT, np.int64), np.arange(2, LEAF_COUNT + 2)
# Each would take at least several seconds on any device.
LONG_CALLS = {
    "predict_links": lambda g: ew.predict_links(g, LEAVES, method="jaccard"),
    "score_links": lambda g: ew.score_links(g, HUBS, HUBS + 1),
    "one PPR source": lambda g: ew.compute_ppr(g, [2], alpha=1e-4, epsilon=1e-12, top=1),
    "one walk": lambda g: ew.sample_walks(g, [2], 10**8, q=2, dtype="int32"),
    "enclosing subgraphs": lambda g: ew.extract_enclosing_subgraphs(g, HUBS[:40], LEAVES[:40]),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_long_call_is_cancelled_and_the_next_works(to_device, name):
    g = build_two_hubs(to_device)
    assert_equal(ew.score_links(g, [2], [3], "common_neighbors"), [2])
    interrupt(lambda: LONG_CALLS[name](g))
    assert_equal(ew.predict_links(g, [2], top=2, method="jaccard")[1], [3, 4])


@pytest.mark.parametrize("thread_count", [1, 3])
def test_handler_may_call_the_library(set_num_threads, thread_count):
    set_num_threads(thread_count)
    g, values, results = build_two_hubs(np.asarray), np.arange(10**5)[::-1], []

    def rank_once():
        if not results:
            results.append(None)
            results.append(ew.rank(values))
            ew.release_memory()

    interrupt(lambda: LONG_CALLS["predict_links"](g), rank_once)
    assert_equal(results[1], values + 1)


def test_handler_that_returns_does_not_change_the_result(rng):
    values, signals = rng.permutation(5 * 10**6), []
    with call_periodically(lambda: signals.append(None)):
        ranks = ew.rank(values, "first", dtype="int64")
    assert signals
    assert np.array_equal(ranks, values + 1)


def test_call_on_another_thread_is_not_cancelled(rng):
    values, results = rng.permutation(5 * 10**6), []
    thread = threading.Thread(target=lambda: results.append(ew.rank(values, dtype="float64")))
    g = build_two_hubs(np.asarray)
    thread.start()
    interrupt(lambda: LONG_CALLS["predict_links"](g))
    thread.join()
    assert np.array_equal(results[0], values + 1)
