"""The encoder, the decoder and the stream between them."""
