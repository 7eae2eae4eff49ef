"""Pure parsers for what Android prints."""
