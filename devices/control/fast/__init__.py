"""The channels that run a helper on the device: scrcpy's server, and uiautomator2's."""
