"""The product: sessions, and everything that records, replays or shows them."""
