"""Runs `tapdeck replay` in this process."""

import argparse
from dataclasses import replace
from uuid import UUID, uuid4

from farmsite.commands import consent, following
from sessions import builds
from sessions.crashes import mappings
from sessions.models import Session
from sessions.replay import starting, suites
from sessions.replay.results import SuiteResults


def run(options: argparse.Namespace) -> SuiteResults:
    suite = uuid4()
    plans = _plan(options, suite)
    places: dict[UUID, int] = {}  # of each replay's plan
    with following.stopping_cleanly():
        for _ in range(options.repeat):
            for first in range(0, len(plans), suites.MAX_UNFINISHED):
                batch = plans[first : first + suites.MAX_UNFINISHED]
                replays = suites.start(batch, following.actor())
                places |= {replay.id: place for place, replay in enumerate(replays, first)}
                following.follow(replays, each_step=True)
    results = suites.results(suite)
    return replace(results, replays=sorted(results.replays, key=lambda replay: places[replay.id]))


def _plan(options: argparse.Namespace, suite: UUID) -> list[starting.Plan]:
    by_tag = options.tag is not None
    plans = starting.plan(
        suites.tagged(options.tag) if by_tag else [Session.objects.named(options.session)],
        options.on,
        mode=options.mode,
        bug_reports=options.bug_report,
        threshold=options.threshold,
        suite=suite,
    )
    if not options.wipe:
        consent.confirm(suites.first_wipes(plans))
    if options.apk:
        build = builds.store(options.apk, ())
        plans = [plan.with_build(build) for plan in plans]
        if options.mapping:
            mappings.attach(build.build, options.mapping, following.actor())
    return plans
