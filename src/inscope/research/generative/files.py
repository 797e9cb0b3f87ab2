"""The roles of a generative model's files in a saved folder."""

WEIGHTS, DECODER_CONFIG, VOCABULARY = "decoder.safetensors", "decoder.json", "vocabulary.json"
CHAIN, HOSTED = "chain.json", "hosted.json"
