"""Episodes as files: whole, or in the shapes that trainers take."""
