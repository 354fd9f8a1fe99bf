"""The probes' heads. `earmark.tokens.probes` is the way in."""
