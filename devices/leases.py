"""One user of a device at a time, across processes."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from devices.errors import DeviceError
from devices.models import Lease

TERM = timedelta(seconds=20)


class DeviceBusyError(DeviceError):
    pass


class LeaseLostError(DeviceError):
    pass


@dataclass(frozen=True)
class Grant:
    """One holder's claim. Its token fences it out once the device has passed to another."""

    identity: str
    token: int

    def renew(self) -> None:
        """Also the fence: within a transaction, it keeps the lease ours until the commit."""
        if not self._row().exclude(holder="").update(expires_at=timezone.now() + TERM):
            raise LeaseLostError("The lease on the device ran out, and someone else took it.")

    def release(self) -> None:
        self._row().update(holder="", expires_at=timezone.now())

    def _row(self) -> QuerySet[Lease]:
        return Lease.objects.filter(identity=self.identity, token=self.token)


@transaction.atomic
def acquire(identity: str, holder: str) -> Grant:
    now = timezone.now()
    lease, _ = Lease.objects.select_for_update().get_or_create(
        identity=identity, defaults={"expires_at": now}
    )
    if lease.holder and lease.expires_at > now:
        raise DeviceBusyError(f"The device is in use: {lease.holder}.")
    lease.token += 1
    lease.holder = holder
    lease.expires_at = now + TERM
    lease.save()
    return Grant(identity, lease.token)


def holders() -> dict[str, str]:
    """Who holds each device that is in use, by its identity."""
    current = Lease.objects.filter(expires_at__gt=timezone.now()).exclude(holder="")
    return dict(current.values_list("identity", "holder"))
