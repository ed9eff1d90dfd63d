from mrsr.evaluate import calibration


def test_sparsification_is_zero_only_for_the_true_ranking(rng):
    error = rng.exponential(size=2000)
    assert calibration.sparsification(3 * error, error) == 0
    noisy, blind = (calibration.sparsification(key, error) for key in (error + rng.random(2000), -error))
    assert 0 < noisy < blind
