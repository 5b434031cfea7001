"""What models, tables and emulators share, and the exact `Model`."""
