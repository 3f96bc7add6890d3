"""What a call has used, and roughly what that costs."""

from dataclasses import dataclass

# OpenAI's list prices for GPT-Live and gpt-6-luna.
DOLLARS_PER_MINUTE = 0.05
DOLLARS_PER_MILLION_TOKENS = 0.10


@dataclass(frozen=True)
class Usage:
    seconds: float
    decision_tokens: int

    @property
    def dollars(self) -> float:
        """An estimate, without any hand-offs to Responses."""
        voice = self.seconds / 60 * DOLLARS_PER_MINUTE
        return voice + self.decision_tokens / 1e6 * DOLLARS_PER_MILLION_TOKENS

    def __str__(self) -> str:
        return (
            f"{self.seconds / 60:.2f} minutes and {self.decision_tokens:,} decision tokens: "
            f"about ${self.dollars:,.3f}, assuming ${DOLLARS_PER_MINUTE:.2f} a minute "
            f"and ${DOLLARS_PER_MILLION_TOKENS:.2f} a million tokens"
        )


def tokens_used(decision: object) -> int:
    match decision:
        case {"usage": {"total_tokens": int(tokens)}} | {"usage": {"input_tokens": int(tokens)}}:
            return max(0, tokens)
    return 0
