"""Playing environments with policies: probing, validation and audit."""
