"""Finds the weakest rule under which a row's job loads, and what blocks the next weaker one.

After `exact`, `auto` and `try`, it does what a user would: it names the target of each refusal,
and forces those that are refused even then, until the job loads or there is no rule left to add.
"""

from __future__ import annotations

import os
from dataclasses import dataclass

from environment import Attempt, Environment, Record

GENERAL_RULES = ("exact", "auto", "try")


@dataclass(frozen=True)
class Result:
    rule: str  # A general rule, "named", "force:" or "none".
    attempts: list[Attempt]


def refusals(attempt: Attempt) -> list[Record]:
    """Without the targets that were refused only because another name of their load was."""

    def waits(record: Record) -> bool:
        missing = record.get("details", {}).get("also_missing")
        return bool(missing) and record["refusal"].startswith(missing)

    return [record for record in attempt.all("redirect-refused") if not waits(record)]


def stronger_rules(attempt: Attempt, rules: dict[str, str]) -> dict[str, str]:
    """`rules` has the rule for each name."""
    stronger = dict(rules)
    for record in refusals(attempt):
        name = os.path.basename(record["name"])
        if record.get("target") and record.get("verdict") in ("unknown", "unsafe"):
            force = "force:" if record["verdict"] == "unsafe" or name in rules else ""
            if not rules.get(name, "").startswith("force:"):
                stronger[name] = f"{force}{name}={record['target']}"
    return stronger


def climb(environment: Environment) -> Result:
    attempts = [environment.attempt(None)]
    if attempts[0].loaded:
        raise RuntimeError("the job loads without the shim, so the row shows nothing")
    for rule in GENERAL_RULES:
        attempts.append(environment.attempt(rule))
        if not attempts[-1].all("load-failed"):
            raise RuntimeError(f"no load fails under {rule}:\n" + attempts[-1].output)
        if attempts[-1].loaded:
            return Result(rule, attempts)
    rules: dict[str, str] = {}
    while stronger_rules(attempts[-1], rules) != rules:
        rules = stronger_rules(attempts[-1], rules)
        attempts.append(environment.attempt(",".join([GENERAL_RULES[-1], *rules.values()])))
        if attempts[-1].loaded:
            forced = any(rule.startswith("force:") for rule in rules.values())
            return Result("force:" if forced else "named", attempts)
    return Result("none", attempts)


def blockers(result: Result) -> list[Record]:
    """A failed job stops at its first refusal, so the redirects of the last job say more."""
    last = result.attempts[-1]
    redirects = last.all("redirect")
    if result.rule == "exact":
        return redirects
    if result.rule == "auto":
        return [record for record in redirects if record["verdict"] != "exact"]
    doubtful = [record for record in redirects if record["verdict"] in ("unknown", "unsafe")]
    if result.rule == "try":
        return doubtful
    if result.rule == "named":
        return [record for record in doubtful if "=" in record["rule"]]
    if result.rule == "force:":
        return [record for record in doubtful if record["rule"].startswith("force:")]
    # No rule helps: the loads that still fail.
    told = {record["name"] for record in [*redirects, *last.all("redirect-refused")]}
    failed = [record for record in last.all("load-failed") if record["name"] not in told]
    return [*refusals(last), *failed]
