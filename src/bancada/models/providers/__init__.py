"""The hosted providers, by the SDK that reaches them."""
