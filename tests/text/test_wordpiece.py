import json
import random
import string

import pytest
import tokenizers

from inscope.text.tokenizer import Tokenizer
from inscope.text.wordpiece import WordPiece

PIECES = ["[UNK]", "[CLS]", "[SEP]", *"abAB1.,'#", "ab", "aba", "bab", "##a", "##B", "##ab", "##ba", "##1"]
BITS = [*"aaabbbAB1    ", *string.punctuation, "ab", "bab", "c", "##", "[SEP]", "\n", "\0", "ä", "a" * 9]


def bert(lowercase=True):
    vocabulary = {piece: token for token, piece in enumerate(PIECES)}
    model = tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]", max_input_chars_per_word=8)
    library = tokenizers.Tokenizer(model)
    library.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=lowercase)
    library.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    library.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    library.add_special_tokens(PIECES[:3])
    library.enable_truncation(8)
    return library


@pytest.mark.parametrize("lowercase", [True, False])
def test_any_text_gets_the_tokens_that_the_library_gives(lowercase):
    library, rng = bert(lowercase), random.Random(0)
    texts = ["".join(rng.choices(BITS[: rng.choice([13, None])], k=rng.randrange(14))) for _ in range(3000)]
    tokenizer = Tokenizer(library.to_str())
    assert [tokenizer.encode(text) for text in texts] == [library.encode(text).ids for text in texts]
    word_piece = WordPiece(json.loads(library.to_str()))
    assert sum(word_piece(text) is not None for text in texts) > 500


def test_a_word_added_to_the_vocabulary_is_still_one_token():
    library = bert()
    library.add_tokens(["a.b"])
    assert Tokenizer(library.to_str()).encode("a.b") == [1, len(PIECES), 2]
