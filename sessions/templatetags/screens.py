from django import template

from devices.android.hierarchy import Node
from sessions.log.events import Observation
from sessions.log.screens import hierarchy_of

register = template.Library()


@register.filter
def widgets(observation: Observation) -> list[Node]:
    hierarchy = hierarchy_of(observation)
    return [node for node in hierarchy.nodes if node.bounds.area] if hierarchy else []
