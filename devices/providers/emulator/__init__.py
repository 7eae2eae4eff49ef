"""AVDs of our own, made from the system images of the Android SDK."""
