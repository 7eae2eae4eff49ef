"""The shell commands that the simulator knows, each as its API level has it."""
