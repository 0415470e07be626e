"""Labels, notes and the results of scans. They hang on episodes' keys and are kept for good."""
