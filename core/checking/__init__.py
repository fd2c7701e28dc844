"""Naming the bug in someone's own code: record its gradients, then explain them.

Read it in this order:

    checker, running, recorder/    run the program, and write a trace
    trace, play                    read the trace, and tie each gradient to the step that it trains
    diagnosis                      from there to a verdict, through optimiser, habits, policy and critic
    readings                       the weight that each step got
    batches, estimators            the weights that it could have got, rightly or wrongly
    fitting, regression            which of those fits
    advantages, clipping           what the fit says of γ, λ, the masks and PPO's clip
    report, method, picture        the result
    matching                       the nearest Pole Lab settings
"""

from pathlib import Path

EXAMPLE = Path(__file__).parent / "example/train.py"  # a faulty program; its trace is beside it
