"""The main results of the three papers behind ghostgrid, drawn from its public interface."""
