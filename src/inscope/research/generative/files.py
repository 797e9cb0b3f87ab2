"""The roles of a generative model's files in a saved folder."""

WEIGHTS, SCRIPT, VOCABULARY = "decoder.safetensors", "decoder.json", "vocabulary.json"
CHAIN, HOSTED = "chain.json", "hosted.json"
