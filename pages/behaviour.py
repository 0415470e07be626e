from rollout_core.ui.behaviour import overview
from rollout_core.ui.origin import require_episodes, show_origin
from rollout_core.ui.view import current_view

view = current_view()
require_episodes(view)
show_origin(view)
overview.show(view)
