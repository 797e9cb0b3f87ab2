from concurrent.futures import ThreadPoolExecutor

import words

TEXTS = [*words.messages("gifts"), *words.messages("login")]


def test_a_batch_sees_the_model_before_an_edit_or_after_it(model):
    gifts = words.rows(["gifts"], "")
    before = model.predict_many(TEXTS)
    model.add(gifts)
    after = model.predict_many(TEXTS)
    assert before != after

    def edit():
        for _ in range(15):
            model.remove("gifts")
            model.add(gifts)

    def read():
        seen = [model.predict_many(TEXTS)]
        while not editing.done():
            seen.append(model.predict_many(TEXTS))
        return seen

    with ThreadPoolExecutor(3) as pool:
        editing = pool.submit(edit)
        readers = [pool.submit(read) for _ in range(2)]
    editing.result()
    assert all(answers in (before, after) for reader in readers for answers in reader.result())
