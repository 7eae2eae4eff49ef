"""The demo: simulated devices, and sessions made on them through the real recorder."""
