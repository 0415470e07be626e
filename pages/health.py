from rollout_core.ui.scope import require_episodes
from rollout_core.ui.view import current_view

require_episodes(current_view())
