"""The wire formats that Bancada observes and never writes, one file each.

Beside `read` and `assemble`, which are those of `models.apis`, each has `request`. It renames a request's fields to
Anthropic's: `model`, `system`, `messages`, `tools`, and the rest as parameters. Messages stay in their own dialect.
"""
