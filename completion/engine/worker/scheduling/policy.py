"""Whose turn it is: who gets a slot next, and what the next pass works on. No model here."""

from itertools import count

from completion.engine.protocol import Priority
from completion.engine.worker.decoding.sequence import Sequence

# A team can type without a break, so chat gets one step in this many all the same.
CHAT_PATIENCE = 16
# And a long prompt one prefill in this many.
PROMPT_PATIENCE = 3


class TurnOrder:
    def __init__(self) -> None:
        self._clock = count(1)
        # The latest round of requests to have begun, at each priority.
        self._round = dict.fromkeys(Priority, 0)
        self._decoded_last = False
        self._n_prefills = 0
        self._n_chat_passed_over = 0

    def arrived(self, sequence: Sequence, others: list[Sequence]) -> None:
        """Gives a request its round: every user's first comes before anyone's second."""
        own_rounds = [
            each.round
            for each in others
            if each.user == sequence.user and each.priority == sequence.priority
        ]
        sequence.round = 1 + max(own_rounds, default=self._round[sequence.priority])
        self.had_turn(sequence)

    def waiting_for_slots(self, sequences: list[Sequence]) -> list[Sequence]:
        waiting = [each for each in sequences if each.slot is None]
        return sorted(waiting, key=lambda each: (each.priority, each.round))

    def admitted(self, sequence: Sequence) -> None:
        self._round[sequence.priority] = max(self._round[sequence.priority], sequence.round)

    def had_turn(self, sequence: Sequence) -> None:
        sequence.last_turn = next(self._clock)

    def next_group(self, sequences: list[Sequence]) -> list[Sequence]:
        """The running requests that the next pass may serve: one model's, at one priority."""
        running = [each for each in sequences if each.slot]
        first = min(running, key=lambda each: each.priority)
        chat = next((each for each in running if each.priority == Priority.CHAT), None)
        typists = {each.user for each in sequences if each.priority == Priority.COMPLETION}
        if chat and len(typists) > 1:
            self._n_chat_passed_over += 1
            if self._n_chat_passed_over >= CHAT_PATIENCE:
                self._n_chat_passed_over = 0
                first = chat
        else:
            self._n_chat_passed_over = 0
        return [
            each for each in running if each.priority == first.priority and each.role == first.role
        ]

    def decodes_next(self, can_decode: bool, can_prefill: bool) -> bool:
        """Whether the next pass decodes. It alternates, so a long prompt stalls no answer."""
        self._decoded_last = can_decode and not (can_prefill and self._decoded_last)
        return self._decoded_last

    def next_prefill(self, tokens_left: dict[Sequence, int], short: int) -> Sequence:
        """Picks the request to prefill: mostly a keystroke, and at times a long prompt."""
        self._n_prefills += 1
        keystrokes = [each for each, n_tokens in tokens_left.items() if n_tokens <= short]
        prompts = [each for each, n_tokens in tokens_left.items() if n_tokens > short]
        is_prompts_turn = self._n_prefills % PROMPT_PATIENCE == 0
        candidates = (prompts or keystrokes) if is_prompts_turn else (keystrokes or prompts)
        return min(candidates, key=lambda each: each.last_turn)
