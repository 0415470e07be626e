"""Other people's environments run in worker processes, where they can be stopped and loaded anew."""
