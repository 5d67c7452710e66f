"""Runs one case of the `plain` program under angr, and prints the result as JSON.

    run_angr.py BINARY CASE plain|veritesting|unicorn SECONDS

Only the search is timed, in processor time. When that reaches SECONDS, SIGPROF ends the process.
"""

import json
import logging
import re
import signal
import sys
import time
from typing import Any

import angr
import claripy

INPUT = 0x7000_0000
RETURN = 0x7100_0000
PANICS = re.compile(r"4core9panicking|_fail(ed)?(17h[0-9a-f]{16}E)?$")


def no_op(state: Any) -> None:
    """Stands at the return address, where there is no code."""


def search(project: Any, manager: Any) -> dict[str, str]:
    """Steps breadth-first until a path panics or all have returned."""
    panics = {s.rebased_addr for s in project.loader.main_object.symbols if PANICS.search(s.name)}
    for address in panics:
        project.hook(address, no_op, replace=True)
    while manager.active:
        manager.step()
        if any(state.addr in panics and state.satisfiable() for state in manager.active):
            return {"verdict": "failed"}
        if manager.errored:
            return {"verdict": "error", "why": type(manager.errored[0].error).__name__}
        if manager.unconstrained:
            return {"verdict": "error", "why": "an unconstrained jump"}
        manager.drop(lambda state: state.addr == RETURN or state.addr in panics)
        manager.drop(stash="deadended")
    return {"verdict": "proved"}


def main() -> None:
    binary, case, technique, limit = sys.argv[1:]
    logging.disable(logging.CRITICAL)
    project = angr.Project(binary, auto_load_libs=False)
    project.hook(RETURN, angr.SIM_PROCEDURES["stubs"]["PathTerminator"]())

    def address_of(name: str) -> int:
        return int(project.loader.find_symbol(name).rebased_addr)

    options = {
        angr.options.ZERO_FILL_UNCONSTRAINED_MEMORY,
        angr.options.ZERO_FILL_UNCONSTRAINED_REGISTERS,
    }
    if technique == "unicorn":
        options |= angr.options.unicorn
    state = project.factory.call_state(
        address_of(f"case_{case}"), INPUT, ret_addr=RETURN, add_options=options
    )
    # Its models of the allocator and of memcpy would otherwise cut the cases' sizes short.
    state.libc.max_variable_size = state.libc.max_memcpy_size = 1 << 24
    for index in range(project.loader.memory.unpack_word(address_of(f"size_{case}"))):
        state.memory.store(INPUT + index, claripy.BVS(f"byte{index}", 8))
    manager = project.factory.simulation_manager(state, veritesting=technique == "veritesting")

    signal.setitimer(signal.ITIMER_PROF, float(limit))
    started = time.process_time()
    try:
        result = search(project, manager)
    except (angr.errors.AngrError, angr.errors.SimError, RecursionError) as error:
        result = {"verdict": "error", "why": type(error).__name__}
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps({**result, "seconds": time.process_time() - started}))


if __name__ == "__main__":
    main()
