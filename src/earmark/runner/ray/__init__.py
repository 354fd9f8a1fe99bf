"""Spreading a stage over the workers of a Ray cluster. Ray is imported only when there is work for it.

`pool.Spread` is the way in. It opens the `connection`, asks `sizing` how many workers fit, and sends each
of them the model as `worker` packs it.
"""
