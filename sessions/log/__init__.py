"""The append-only event log, its blobs and its projections."""
