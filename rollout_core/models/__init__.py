"""Talking to language models behind OpenAI-compatible servers, for probes and scans."""
