from datetime import timedelta

import pytest
from django.utils import timezone

from devices import leases
from devices.models import Lease

pytestmark = pytest.mark.django_db


def test_a_device_has_one_user_at_a_time():
    grant = leases.acquire("phone", "first")
    with pytest.raises(leases.DeviceBusyError, match="first"):
        leases.acquire("phone", "second")
    grant.release()
    leases.acquire("phone", "second")
    assert leases.holders() == {"phone": "second"}


def test_a_holder_whose_lease_expired_is_fenced_out():
    stale = leases.acquire("phone", "first")
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    leases.acquire("phone", "second")
    with pytest.raises(leases.LeaseLostError):
        stale.renew()
    stale.release()
    assert leases.holders() == {"phone": "second"}
