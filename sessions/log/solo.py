"""Projects one session without the rest of its family, which keeps a transaction short."""

from uuid import UUID

from sessions.log import projections, store, streams
from sessions.log.events import SessionStarted


def project_alone(session: UUID) -> None:
    projections.project_sessions([session])
    reviews = reviews_of(session)
    for review in store.read(reviews).filter(payload__session=str(session)):
        projections.project(reviews, [review])


def reviews_of(session: UUID) -> UUID:
    """The stream that holds them. A replay's are kept with its recording."""
    first = store.read(session).first()
    source = first.event.source if first and isinstance(first.event, SessionStarted) else None
    return streams.beside(source or session, "baselines")
