"""AudioCodecBench: reconstruction, ID stability, perplexity and probes."""
