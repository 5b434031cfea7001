"""What a catalogue's columns mean: their quantities, their units, and how they convert to ours."""
