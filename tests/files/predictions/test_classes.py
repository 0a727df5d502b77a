"""No class is invented, and none is taken for another."""

import numpy as np
import pytest
from scipy.special import expit

RNG = np.random.default_rng(4)
SIGNAL = RNG.normal(0, 2, 90)
SICK = RNG.random(90) < expit(SIGNAL)
CHANCES = {name: expit(SIGNAL + RNG.normal(0, 1, 90)).round(4) for name in ("cart", "lda")}
LABELS = np.where(SICK, "yes", "no")


@pytest.fixture
def clean(cli, write):
    weights = cli.stack(write("clean.csv", CHANCES, y=SICK.astype(int)))["weights"]
    assert min(weights.values()) > 0.05
    return pytest.approx(weights, abs=1e-6)


def test_a_column_that_shares_the_prefix_of_the_classes_is_none(cli, write, clean):
    for name, p in CHANCES.items():
        write(f"{name}.csv", y=LABELS, no=1 - p, yes=p, penalty=np.full(90, 0.01))
    fit = cli.stack("cart.csv", "lda.csv")
    assert (fit["response"], fit["weights"]) == ("binary", clean)


def test_a_predicted_label_beside_numbered_classes_is_none(cli, write, clean):
    for name, p in CHANCES.items():
        write(f"{name}.csv", y=SICK.astype(int), picked=(p > 2).astype(int), p0=1 - p, p1=p)
    assert cli.stack("cart.csv", "lda.csv")["weights"] == clean
    assert list(cli("predict", "fit.json", "cart.csv", "lda.csv").rows[0]) == ["id", "prediction"]


def test_the_negative_class_is_not_taken_for_the_positive(cli, write, clean):
    write("cart.csv", y=LABELS, prob_yes=CHANCES["cart"])
    write("lda.csv", y=LABELS, prob_no=1 - CHANCES["lda"])
    cli.refuses("stack", "cart.csv", "lda.csv", naming=["'prob_no'", "positive class"])
    write("lda.csv", y=LABELS, prob_no=1 - CHANCES["lda"], prob_yes=CHANCES["lda"])
    assert cli.stack("cart.csv", "lda.csv")["weights"] == clean
    write("lda.csv", prob_no=1 - CHANCES["lda"])
    cli.refuses("predict", "fit.json", "cart.csv", "lda.csv", naming="'prob_no'")


def test_logits_do_not_turn_a_binary_target_into_amounts(cli, write, clean):
    write("oof.csv", CHANCES, y=SICK.astype(int), margin=SIGNAL)
    cli.refuses("stack", "oof.csv", naming=["'margin'", "--drop"])
    assert cli.stack("oof.csv", "--drop", "margin")["weights"] == clean


def test_the_confidence_in_a_label_is_no_probability_of_a_class(cli, write):
    for name, p in CHANCES.items():
        write(f"{name}.csv", y=LABELS, confidence=np.maximum(p, 1 - p))
    cli.refuses("stack", "cart.csv", "lda.csv", naming="whichever class")


def test_numbered_classes_are_not_averaged_unless_they_are_ordered(cli, write):
    grade = RNG.integers(1, 5, 90)
    picks = {name: np.where(RNG.random(90) < 0.7, grade, grade[::-1]) for name in CHANCES}
    write("oof.csv", picks, y=grade)
    cli.refuses("stack", "oof.csv", naming="--response ordinal")
    apart, rest = picks["cart"] - picks["lda"], grade - picks["lda"]
    fit = cli.stack("oof.csv", "--response", "ordinal")
    assert fit["weights"]["cart"] == pytest.approx(apart @ rest / (apart @ apart))


def test_labels_in_place_of_probabilities_bring_a_warning(cli, write):
    cli.stack(write("oof.csv", CHANCES, y=LABELS))
    write("new.csv", cart=CHANCES["cart"], lda=CHANCES["lda"].round().astype(int))
    assert "'lda'" in cli("predict", "fit.json", "new.csv", "--quiet").err
