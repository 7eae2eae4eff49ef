"""The events of the model that `fastbot` keeps for each app. Part of the stored format."""

from uuid import UUID

from sessions.log.events import Event

Counts = dict[str, dict[str, int]]  # hyper-event → the activity that it led to → how often
Revealers = dict[str, list[str]]  # hyper-event → those that brought it onto the screen


class OutcomesCounted(Event, frozen=True, tag="fastbot_outcomes_counted"):
    session: UUID
    counts: Counts  # since its last batch
    revealers: Revealers = {}


class OutcomesTotalled(Event, frozen=True, tag="fastbot_outcomes_totalled"):
    """Spares readers the batches up to a position. Others may have come between that and this."""

    through: int
    counts: Counts
    revealers: Revealers = {}


class ModelOpened(Event, frozen=True, tag="fastbot_model_opened"):
    """In the session's own stream."""

    position: int  # of the model's stream, when the session began


AnyModelEvent = OutcomesCounted | OutcomesTotalled
