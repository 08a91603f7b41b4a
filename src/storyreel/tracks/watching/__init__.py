"""From a file's stream of frames to the lines of text in it, each read once and with the span for which it is up."""
