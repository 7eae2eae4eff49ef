"""Names crashes and ties them to steps."""
