"""Data that requests name instead of sending: samples, uploads and Parquet sources."""
