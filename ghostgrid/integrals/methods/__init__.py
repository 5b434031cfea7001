"""Ways to integrate a tracer over SFR and stellar mass. Each suits certain types of distribution."""
