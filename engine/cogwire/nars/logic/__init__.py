"""Non-Axiomatic Logic: beliefs, stamps and stateless inference rules."""
