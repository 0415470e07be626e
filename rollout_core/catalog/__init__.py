"""Every episode's values as aligned columns, and whole episodes when they are asked for."""
