"""Control of declarative inference."""
