"""Which cluster a node belongs to: the one in its folder, one it founds, or one it joins."""

import logging
from hashlib import sha256

from raftlab.nemesis.cluster.admin import Survey, add_member, survey
from raftlab.serving.identity import IDENTITY_VERSION, Identity, read_identity
from raftlab.serving.plan import Plan
from raftlab.transport.errors import BadInput
from raftlab.transport.files import Files
from raftlab.transport.tcp.caller import Contact, DidNotHappen, MayHaveHappened

log = logging.getLogger("raftlab.server")


async def find_identity(plan: Plan, files: Files) -> tuple[Identity, bool]:
    """Also says whether it is new, and so has yet to be written to the folder."""
    identity = read_identity(files)
    is_new = identity is None
    if identity is None:
        identity = await (_as_newcomer(plan) if plan.join else _as_founder(plan))
    for what, asked, stored in [
        ("node", plan.name, identity.name),
        ("advertised address", plan.advertise, identity.address),
        ("cluster", plan.cluster_id, identity.cluster_id),
        ("machine", plan.machine_type.__name__, identity.machine),
        ("founders", dict(plan.founders), identity.founders),
    ]:
        if asked and asked != stored:
            raise BadInput(f"{plan.data} belongs to the {what} {stored!r}, not {asked!r}")
    return identity, is_new


async def _as_founder(plan: Plan) -> Identity:
    founders = dict(plan.founders) or {plan.name: plan.advertise}
    # Founders that were given different lists must not take each other for one cluster.
    cluster_id = plan.cluster_id or sha256(repr(sorted(founders.items())).encode()).hexdigest()[:16]
    if others := [address for name, address in founders.items() if name != plan.name]:
        _refuse_amnesia(plan, await survey(Contact(others, tls=plan.tls, cluster_id=cluster_id)))
    machine = plan.machine_type.__name__
    return Identity(IDENTITY_VERSION, cluster_id, plan.name, plan.advertise, machine, founders)


async def _as_newcomer(plan: Plan) -> Identity:
    contact = Contact(plan.join, tls=plan.tls, cluster_id=plan.cluster_id)
    found = await survey(contact, discover=True)
    if found.hello is None:
        raise BadInput(f"cannot join: {'; '.join(found.silences.values())}")
    machine = found.hello.application
    if machine != plan.machine_type.__name__:
        raise BadInput(f"that cluster runs the machine {machine}; give it with --machine")
    _refuse_amnesia(plan, found)
    return Identity(IDENTITY_VERSION, found.hello.cluster, plan.name, plan.advertise, machine, {})


def _refuse_amnesia(plan: Plan, found: Survey) -> None:
    for status in found.statuses.values():
        members = status.configuration
        joins_twice = plan.join and members.has_vote(plan.name)
        if joins_twice or status.matched.get(plan.name) or plan.name in members.retired:
            raise BadInput(
                f"{plan.name} has been a member before, but {plan.data} is empty, so it may have "
                "forgotten its votes; remove that name from the cluster, and join under a new one"
            )


async def join(plan: Plan, identity: Identity) -> None:
    """Ask to be a member until this node, which must be serving, has caught up and has a vote."""
    contact = Contact(plan.join, tls=plan.tls, cluster_id=identity.cluster_id)
    while True:
        try:
            await add_member(contact, plan.name, plan.advertise)
        except MayHaveHappened as error:
            log.info("still joining: %s", error)
        except DidNotHappen as error:
            raise BadInput(f"cannot join: {error}") from None
        else:
            log.info("joined the cluster as a voter")
            return
