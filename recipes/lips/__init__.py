"""The parts of the lipread and clusters recipes."""
