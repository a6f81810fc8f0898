"""What a user may need to say about a detector, besides where it is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    threshold: float | None = None
    """Block at this score, whatever the detector's own verdict."""
    attack_class: str | None = None
    """The class that means attack, or several with commas between them."""
    text_field: str | None = None
    """The key that an endpoint reads the text from."""
    score_field: str | None = None
    """A JMESPath expression for the score or verdict in an endpoint's answer."""
    key_env: str | None = None
    """The environment variable that holds an endpoint's key."""
    key_header: str | None = None
    """The header for the key, if it is not sent as a bearer token."""

    @property
    def attack_classes(self) -> list[str]:
        return [name.strip() for name in (self.attack_class or "").split(",") if name.strip()]
