"""A seeded fuzzer for stumpc's readers, through to building and running the C."""
