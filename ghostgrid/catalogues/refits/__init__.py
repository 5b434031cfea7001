"""Relations fitted to a catalogue."""
