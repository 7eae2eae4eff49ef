"""The apps that the simulator can run."""
