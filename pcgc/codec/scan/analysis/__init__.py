"""The encoder's choices. They end up as plain parameters, so the decoder imports none of this."""
