"""From files to committed videos: discovery, decoding, shots, speech and sidecars."""
