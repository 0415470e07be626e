import gymnasium
from gymnasium.spaces import Text


class Doubling(gymnasium.Env):
    metadata = {"render_modes": [], "max_difficulty": 2}  # noqa: RUF012
    observation_space = action_space = Text(100, min_length=0, charset="".join(map(chr, range(32, 127))))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = int(self.np_random.integers(100, 1000)) * 10 ** (options or {}).get("difficulty", 0)
        return f"Double {self.number}.", {}

    def step(self, action):
        right = action == self.oracle()
        return "Thanks.", 0.5 * right, True, False, {"is_success": right}

    def oracle(self):
        return str(2 * self.number)


gymnasium.register("Doubling-v0", Doubling)
