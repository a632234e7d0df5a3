"""Other libraries' model formats. Readers give the parts of a Model, and writers take a Model."""
