"""How a tool says no."""


class Refusal(Exception):
    """A call could not be carried out. The message goes to the policy as the call's `error`."""
