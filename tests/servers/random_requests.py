"""Seeded requests in all three protocols. A seed always gives the same request, so a failure names only its seed."""

import json
from dataclasses import dataclass

import random_chat
import random_messages
import random_responses
from random_values import Dice

MAKERS = {"chat": random_chat.request, "messages": random_messages.request, "responses": random_responses.request}


@dataclass
class Case:
    seed: int
    protocol: str
    body: dict
    # Hosted DeepSeek serves Chat under /beta too.
    is_beta: bool = False


def case(seed, error_rate=None):
    dice = Dice(seed, error_rate)
    protocol = list(MAKERS)[seed % len(MAKERS)]
    # The copy keeps a change to one value from showing in another that was made from it.
    body = json.loads(json.dumps(MAKERS[protocol](dice)))
    if error_rate is None and dice.chance(0.15):
        dice.spoil_shape(body)
    return Case(seed, protocol, body, protocol == "chat" and dice.chance(0.6))
