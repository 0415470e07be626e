from rollout_core.ui.health import overview
from rollout_core.ui.origin import require_episodes, show_origin
from rollout_core.ui.trainer_logs import show_logs_without_dumps
from rollout_core.ui.view import current_view

view = current_view()
show_logs_without_dumps(view)
require_episodes(view)
show_origin(view)
overview.show(view)
