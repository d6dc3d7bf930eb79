"""A script that runs isl's scheduler: it is given a file of constraints, and prints a schedule.

The scheduler sometimes takes hours, and only a process of its own can be stopped.
"""

import resource
import sys
from pathlib import Path

import islpy as isl

MOST_CPU_SECONDS = 3
LARGEST_COEFFICIENT = 20

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    context = isl.DEFAULT_CONTEXT
    context.set_schedule_maximize_band_depth(1)
    context.set_schedule_max_coefficient(LARGEST_COEFFICIENT)
    context.set_schedule_max_constant_term(LARGEST_COEFFICIENT)
    context.set_schedule_treat_coalescing(0)
    context.set_schedule_whole_component(1)
    problem = Path(sys.argv[1]).read_text()
    print(isl.ScheduleConstraints.read_from_str(context, problem).compute_schedule())
